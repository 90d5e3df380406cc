// SPDX-License-Identifier: GPL-2.0
/* Requests made from a seed, which TLSF_SEED can set. */
#include "harness.h"

#define ROUNDS		100
#define HUGE_MESSAGE	(150 * KIB)

static unsigned char noise[HUGE_MESSAGE];

static unsigned int between(unsigned int least, unsigned int most)
{
	return least + random() % (most - least + 1);
}

static void seed(void)
{
	unsigned int number = atoi(getenv("TLSF_SEED") ?: "1");

	printf("# TLSF_SEED=%u\n", number);
	srandom(number);
	for (size_t i = 0; i < sizeof(noise); i++)
		noise[i] = between(1, 255);
}

static const struct tlsf_op good_ops[] = {
	{ .code = TLSF_OP_ALLOC, .size = 100 },
	{ .code = TLSF_OP_GET },
	{ .code = TLSF_OP_PUT },
	{ .code = TLSF_OP_REALLOC, .size = 3000 },
	{ .code = TLSF_OP_READ, .size = 50, .offset = 10 },
	{ .code = TLSF_OP_FREE },
};

/* As it stands, it would change the arena "a", or add one, or only look. */
static struct nl_msg *good_request(void)
{
	int command = between(TLSF_CMD_ARENA_GET, TLSF_CMD_BATCH);
	struct nl_msg *request;

	if (command == TLSF_CMD_BATCH || command == TLSF_CMD_QUOTA_GET)
		return batch_request("a", good_ops, ARRAY_SIZE(good_ops));
	request = request_for(command, command == TLSF_CMD_ARENA_NEW ? "b" : "a");
	if (command == TLSF_CMD_ARENA_NEW)
		nla_put_flag(request, TLSF_A_TRANSIENT);
	if (command == TLSF_CMD_ARENA_NEW || command == TLSF_CMD_ARENA_SET)
		nla_put_u64(request, TLSF_A_SIZE, 128 * KIB);
	if (command == TLSF_CMD_REGION_GET)
		nla_put_u32(request, TLSF_A_CELLS, between(1, TLSF_MAP_CELLS_MAX));
	return request;
}

static struct nl_msg *with_noise(int attribute, unsigned int length)
{
	struct nl_msg *request = good_request();

	nla_put(request, attribute, length, noise + between(0, 1000));
	return request;
}

static struct nl_msg *unknown_attribute(void)
{
	return with_noise(between(TLSF_A_RESULTS, NLA_TYPE_MASK & 0xffff), between(0, 100));
}

static struct nl_msg *scalar_of_wrong_width(void)
{
	return with_noise(between(TLSF_A_SIZE, TLSF_A_FAIL_EVERY), 2 * between(0, 20) + 1);
}

static struct nl_msg *unterminated_name(void)
{
	return with_noise(TLSF_A_NAME, between(0, 200));
}

static struct nl_msg *oversized_name(void)
{
	unsigned int length = TLSF_NAME_MAX + 1 + (between(0, 60000) >> between(0, 16));
	struct nl_msg *request = good_request();
	char *name = nla_data(nla_reserve(request, TLSF_A_NAME, length + 1));

	memset(name, 'a', length);
	name[length] = '\0';
	return request;
}

static struct nl_msg *attribute_past_the_end(void)
{
	struct nl_msg *request = good_request();

	nla_reserve(request, TLSF_A_ID, 4)->nla_len = between(9, 0xffff);
	return request;
}

static struct nl_msg *huge_noise(void)
{
	struct nl_msg *request = allocated(nlmsg_alloc_size(2 * HUGE_MESSAGE));
	struct nl_msg *start = good_request();
	struct nlmsghdr *header = nlmsg_hdr(start);

	memcpy(nlmsg_hdr(request), header, header->nlmsg_len);
	nlmsg_append(request, noise + between(0, 1000), between(64 * KIB, HUGE_MESSAGE - 1000), 4);
	nlmsg_free(start);
	return request;
}

static struct nl_msg *one_bad_operation(void)
{
	const struct tlsf_op bad[] = {
		{ .code = 0 },
		{ .code = between(TLSF_OP_PUT + 1, 255) },
		{ .code = TLSF_OP_FREE, .reserved = between(1, 0xffff) },
		{ .code = TLSF_OP_FREE, .handle = between(TLSF_HANDLES_MAX, -1U) },
		{ .code = TLSF_OP_FREE, .size = between(1, -1U) },
		{ .code = TLSF_OP_GET, .offset = between(1, -1U) },
		{ .code = TLSF_OP_ALLOC },
		{ .code = TLSF_OP_ALLOC, .size = 1, .offset = 1 },
		{ .code = TLSF_OP_ALLOC, .size = 1, .align_shift = between(31, 255) },
		{ .code = TLSF_OP_REALLOC },
		{ .code = TLSF_OP_REALLOC, .size = 1, .align_shift = 4 },
		{ .code = TLSF_OP_READ, .align_shift = 4 },
		{ .code = TLSF_OP_READ, .size = -between(1, 50) },
		{ .code = TLSF_OP_READ, .size = TLSF_BATCH_DATA_MAX + 1 },
		{ .code = TLSF_OP_WRITE, .size = between(1, 100) },
	};
	struct tlsf_op ops[ARRAY_SIZE(good_ops)];

	memcpy(ops, good_ops, sizeof(ops));
	ops[between(1, ARRAY_SIZE(ops) - 1)] = bad[between(0, ARRAY_SIZE(bad) - 1)];
	return batch_request("a", ops, ARRAY_SIZE(ops));
}

static struct nl_msg *too_many_operations(void)
{
	static struct tlsf_op ops[2 * TLSF_BATCH_OPS_MAX];

	for (size_t i = 0; i < ARRAY_SIZE(ops); i++)
		ops[i] = good_ops[0];
	return batch_request("a", ops, TLSF_BATCH_OPS_MAX + (1 << between(0, 10)));
}

static struct nl_msg *partial_operation(void)
{
	struct nl_msg *request = request_for(TLSF_CMD_BATCH, "a");

	nla_put(request, TLSF_A_OPS, sizeof(good_ops) - between(1, sizeof(*good_ops) - 1),
		good_ops);
	return request;
}

static struct nl_msg *wrong_data(void)
{
	unsigned int length = between(1, 60000);
	struct tlsf_op op = { .code = TLSF_OP_WRITE, .size = length };
	struct nl_msg *request;

	if (length <= TLSF_BATCH_DATA_MAX)
		op.size += random() % 2 ? 1 : -1;
	request = batch_request("a", &op, 1);
	nla_put(request, TLSF_A_DATA, length, noise);
	return request;
}

static void refuses_malformed(void)
{
	static struct nl_msg *(*const makers[])(void) = {
		unknown_attribute, scalar_of_wrong_width, unterminated_name, oversized_name,
		attribute_past_the_end, huge_noise, one_bad_operation, too_many_operations,
		partial_operation, wrong_data,
	};
	struct json_object *before;

	seed();
	create("a", 64 * KIB, MIB, TLSF_FLAG_DEBUG);
	before = query_arena(&nl, "a");
	for (size_t i = 0; i < ROUNDS * ARRAY_SIZE(makers); i++)
		if (send_request(makers[i % ARRAY_SIZE(makers)]()) >= 0 || !*nl.message)
			errx(EXIT_FAILURE, "request %zu got no error, or no message", i);
	expect(json_object_equal(before, query_arena(&nl, "a")));
	expect_equal(charge_of(64 * KIB, MIB, TLSF_FLAG_DEBUG), quota("bytes"));
	expect_equal(0, send_command(TLSF_CMD_ARENA_VERIFY, "a"));
}

static void refuses_unknown_commands(void)
{
	expect_equal(-EOPNOTSUPP, send_command(0, "open"));
	for (int command = TLSF_CMD_EVENT; command <= 255; command++)
		expect_equal(-EOPNOTSUPP, send_command(command, "open"));
	expect_refusal(EINVAL, "no attributes",
		       send_request(link_request(&nl, TLSF_CMD_ARENA_GET, NLM_F_DUMP, "open")));
}

/* One flipped bit leaves many requests valid, so these reach further in. */
static void survives_flipped_bits(void)
{
	int accepted = 0;

	seed();
	for (int round = 0; round < 10 * ROUNDS; round++) {
		struct nl_msg *request = good_request();
		struct nlmsghdr *header = nlmsg_hdr(request);
		__u8 *bytes = (__u8 *)nlmsg_attrdata(header, GENL_HDRLEN);

		if (round % 100 == 0)
			try_create("a", 64 * KIB, MIB, round % 200 ? TLSF_FLAG_DEBUG : 0);
		bytes[between(0, nlmsg_attrlen(header, GENL_HDRLEN) - 1)] ^= 1 << between(0, 7);
		if (!send_request(request))
			accepted++;
		else
			expect(*nl.message);
	}
	expect(accepted > ROUNDS);
	expect(send_command(TLSF_CMD_ARENA_VERIFY, "a") != -EUCLEAN);
}

const struct test malformed_tests[] = {
	{ "each malformed or oversized request gets an error and changes nothing",
	  refuses_malformed },
	{ "unknown commands are refused", refuses_unknown_commands },
	{ "requests with a flipped bit do no harm", survives_flipped_bits },
	{}
};
