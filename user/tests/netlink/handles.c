// SPDX-License-Identifier: GPL-2.0
#include "harness.h"

static void expect_bytes(size_t from, size_t to, int byte)
{
	for (size_t i = from; i < to; i++)
		expect_equal(byte, latest.read[i]);
}

static void gives_each_its_result(void)
{
	static const struct {
		struct tlsf_op op;
		int result;
	} steps[] = {
		{ { TLSF_OP_ALLOC, 12, 0, 7, 4, 0 }, 0 },
		{ { TLSF_OP_ALLOC, 0, 0, 7, 4, 0 }, -EEXIST },
		{ { TLSF_OP_ALLOC, 0, 0, 8, -1U, 0 }, -ENOMEM },
		{ { TLSF_OP_WRITE, 0, 0, 7, 2, 3 }, -ERANGE },
		{ { TLSF_OP_WRITE, 0, 0, 7, 2, 1 }, 0 },
		{ { TLSF_OP_READ, 0, 0, 7, 2, -1U }, -ERANGE },
		{ { TLSF_OP_GET, 0, 0, 7, 0, 0 }, 2 },
		{ { TLSF_OP_FREE, 0, 0, 7, 0, 0 }, -EBUSY },
		{ { TLSF_OP_REALLOC, 0, 0, 7, 9, 0 }, -EBUSY },
		{ { TLSF_OP_PUT, 0, 0, 7, 0, 0 }, 1 },
		{ { TLSF_OP_REALLOC, 0, 0, 7, MIB, 0 }, -ENOMEM },
		{ { TLSF_OP_REALLOC, 0, 0, 7, 9000, 0 }, 0 },
		{ { TLSF_OP_READ, 0, 0, 7, 4, 0 }, 0 },
		{ { TLSF_OP_PUT, 0, 0, 7, 0, 0 }, 0 },
		{ { TLSF_OP_FREE, 0, 0, 7, 0, 0 }, -EBADF },
	};

	create("a", 64 * KIB, 0, 0);
	for (size_t i = 0; i < ARRAY_SIZE(steps); i++)
		batch_add(&latest, steps[i].op);
	memcpy(latest.written, "nook", 4);
	batch_run(&latest, &nl, "a");
	expect_refusal(0, "has this handle already", 0);
	for (size_t i = 0; i < ARRAY_SIZE(steps); i++)
		expect_equal(steps[i].result, latest.results[i]);
	expect(!memcmp(latest.read, "\0\0\0ok\0", 6));
	expect_equal(0, arena_value("a", "used") + arena_value("a", "misuses"));
}

/* A debug kernel checks that nothing sleeps meanwhile, as for the new tables of handles. */
static void runs_atomically(void)
{
	struct tlsf_op op = { .code = TLSF_OP_ALLOC, .size = 100 };

	create("a", 64 * KIB, 8 * MIB, 0);
	latest.atomic = true;
	expect_equal(0, run_many("a", &op, 8, 1000));
	expect_equal(0, run_op("a", WRITE, 7000, 100));
	expect_equal(0, run_op("a", REALLOC, 7000, 200));
	expect_equal(0, run_op("a", READ, 7000, 200));
	expect_bytes(0, 100, WRITTEN_BYTE);
	expect_bytes(100, 200, 0);
	expect_equal(-ENOMEM, run_op("a", ALLOC, 1, MIB));
	expect_equal(1, arena_value("a", "failed_reserve"));
}

static void keeps_out_of_closed_arenas(void)
{
	struct tlsf_op op = { .code = TLSF_OP_ALLOC, .size = 1 };

	expect_refusal(EPERM, "has not opened it", send_request(batch_request("closed", &op, 1)));
}

static void hold_most_references(void)
{
	expect_equal(0, run_op("open", ALLOC, TLSF_HANDLES_MAX - 1, 1));
	for (int refs = 2; refs <= TLSF_REFS_MAX; refs++)
		expect_equal(refs, run_op("open", GET, TLSF_HANDLES_MAX - 1));
	expect_refusal(EMLINK, "at most 255", run_op("open", GET, TLSF_HANDLES_MAX - 1));
}

static void drops_every_reference(void)
{
	await_success(spawn(hold_most_references));
	expect_equal(0, live_blocks("open") + quota("bytes"));
}

static void expect_no_handle(void)
{
	expect_refusal(EBADF, "no block has this handle", run_op("open", READ, 1, 8));
	expect_equal(-EBADF, run_op("open", WRITE, 1, 8));
	expect_equal(-EBADF, run_op("open", REALLOC, 1, 8));
	expect_equal(-EBADF, run_op("open", GET, 1));
	expect_equal(-EBADF, run_op("open", PUT, 1));
	expect_equal(-EBADF, run_op("open", FREE, 1));
}

static void use_the_same_number(void)
{
	expect_no_handle();
	expect_equal(0, run_op("open", ALLOC, 1, 8));
	expect_equal(0, run_op("open", WRITE, 1, 8));
}

static void keeps_handles_private(void)
{
	__u32 port = nl_socket_get_local_port(nl.socket);

	expect_equal(0, run_op("open", ALLOC, 1, 8));
	await_success(spawn(use_the_same_number));
	expect_equal(0, run_op("open", READ, 1, 8));
	expect_bytes(0, 8, 0);

	nl_close(nl.socket);
	nl_socket_set_local_port(nl.socket, port);
	expect_equal(0, genl_connect(nl.socket));
	expect_equal(-EBADF, run_op("open", READ, 1, 8));
}

static void clears_blocks_of(__u32 size)
{
	/* The first leaves the block as large as it was. */
	const __u32 shrunk[] = { size - 1, size / 2, 1 };

	for (size_t i = 0; i < ARRAY_SIZE(shrunk); i++) {
		__u32 kept = shrunk[i];

		expect_equal(0, run_op("a", ALLOC, 0, size));
		expect_equal(0, run_op("a", READ, 0, size));
		expect_bytes(0, size, 0);
		expect_equal(0, run_op("a", WRITE, 0, size));

		expect_equal(0, run_op("a", REALLOC, 0, kept));
		expect_equal(0, run_op("a", REALLOC, 0, 2 * size));
		expect_equal(0, run_op("a", READ, 0, 2 * size));
		expect_bytes(0, kept, WRITTEN_BYTE);
		expect_bytes(kept, 2 * size, 0);
		expect_equal(0, run_op("a", WRITE, 0, 2 * size));
		expect_equal(0, run_op("a", FREE, 0));
	}
}

static void clears_blocks(void)
{
	static const __u32 flags[] = { 0, TLSF_FLAG_STRICT, TLSF_FLAG_DEBUG };

	for (size_t i = 0; i < ARRAY_SIZE(flags); i++) {
		create("a", MIB, 0, flags[i]);
		for (__u32 size = 3; size < TLSF_BATCH_DATA_MAX / 2; size *= 4)
			clears_blocks_of(size);
		expect_equal(0, send_command(TLSF_CMD_ARENA_DEL, "a"));
	}
}

/* Nearly all its time is spent in batches, which are refused while the arena is being renewed. */
static void churn(void)
{
	static struct tlsf_op ops[TLSF_BATCH_OPS_MAX];

	for (__u32 i = 0; i < ARRAY_SIZE(ops); i += 2) {
		ops[i] = (struct tlsf_op){ .code = TLSF_OP_FREE, .handle = i };
		ops[i + 1] = (struct tlsf_op){ TLSF_OP_ALLOC, .handle = i, .size = 8 * i + 1 };
	}
	for (;;) {
		int error = send_request(batch_request("open", ops, ARRAY_SIZE(ops)));

		expect(!error || error == -ENOENT);
	}
}

static void await_churn(void)
{
	while (!arena_value("open", "used"))
		usleep(1000);
}

static void frees_a_killed_clients_blocks(void)
{
	for (int round = 0; round < 6; round++) {
		pid_t child = spawn(churn);

		await_churn();
		usleep(round * 3000);
		stop(child);
		expect_equal(0, arena_value("open", "used") + live_blocks("open") + quota("bytes"));
	}
	expect_equal(0, send_command(TLSF_CMD_ARENA_VERIFY, "open"));
}

static void voids_handles(void)
{
	static const char *const orders[] = { "reset", "renew" };

	for (size_t i = 0; i < ARRAY_SIZE(orders); i++) {
		expect_equal(0, run_op("open", ALLOC, 1, 8));
		expect_equal(2, run_op("open", GET, 1));
		tenant_do(orders[i]);
		expect_no_handle();
		expect_equal(0, arena_value("open", "misuses") + quota("bytes"));
	}
}

static void voids_handles_in_use(void)
{
	for (int round = 0; round < 4; round++) {
		pid_t children[] = { spawn(churn), spawn(churn) };

		await_churn();
		tenant_do("renew");
		await_churn();
		/* So that one socket's closing races with the reset too. */
		kill(children[0], SIGKILL);
		tenant_do("reset");
		stop(children[0]);
		stop(children[1]);
		expect_equal(0, send_command(TLSF_CMD_ARENA_VERIFY, "open"));
		expect_equal(0, arena_value("open", "misuses") + live_blocks("open"));
		expect_equal(0, quota("bytes"));
	}
}

const struct test handle_tests[] = {
	{ "each operation of a batch has its own result", gives_each_its_result },
	{ "an atomic batch does not wait for growth", runs_atomically },
	{ "clients cannot allocate without TLSF_ARENA_USER", keeps_out_of_closed_arenas },
	{ "closing a socket drops all its references", drops_every_reference },
	{ "no other socket, even on the same port, reaches a handle", keeps_handles_private },
	{ "new and regrown blocks show no earlier contents", clears_blocks },
	{ "a client killed in mid-batch leaves nothing allocated", frees_a_killed_clients_blocks },
	{ "a reset or a destroy voids handles", voids_handles },
	{ "a reset or a destroy is safe while batches run", voids_handles_in_use },
	{}
};
