// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "harness.h"

struct link nl;
struct batch latest;

void compare(long long wanted, long long got, const char *what, const char *file, int line)
{
	if (wanted != got)
		errx(EXIT_FAILURE, "%s:%d: %s is %lld, not %lld; the last ack said \"%s\"", file,
		     line, what, got, wanted, nl.message);
}

void refused(int wanted, const char *words, int error, const char *file, int line)
{
	compare(-wanted, error, "the result", file, line);
	if (!*nl.message || !strstr(nl.message, words))
		errx(EXIT_FAILURE, "%s:%d: \"%s\" lacks \"%s\"", file, line, nl.message, words);
}

/* A 64-bit kernel's addresses start with 0xffff, be they in binary or spelled out. */
void expect_no_address(struct nlmsghdr *message, void *count)
{
	expect(!memmem(message, message->nlmsg_len, "ffff", 4));
	for (size_t at = 0; at + sizeof(__u64) <= message->nlmsg_len; at += NLA_ALIGNTO) {
		__u64 word;

		memcpy(&word, (char *)message + at, sizeof(word));
		expect(word >> 47 != 0x1ffff);
	}
	++*(int *)count;
}

int send_request(struct nl_msg *request)
{
	return link_call(&nl, request, NULL, NULL);
}

struct nl_msg *request_for(int command, const char *arena)
{
	bool dump = command == TLSF_CMD_CLASS_GET || command == TLSF_CMD_REGION_GET ||
		    command == TLSF_CMD_OWNER_GET || (command == TLSF_CMD_ARENA_GET && !arena);

	return link_request(&nl, command, dump ? NLM_F_DUMP : 0, arena);
}

struct nl_msg *batch_request(const char *arena, const struct tlsf_op *ops, size_t count)
{
	struct nl_msg *request = request_for(TLSF_CMD_BATCH, arena);

	nla_put(request, TLSF_A_OPS, count * sizeof(*ops), ops);
	return request;
}

int send_command(int command, const char *arena)
{
	return send_request(request_for(command, arena));
}

int try_create(const char *name, __u64 size, __u64 max_size, __u32 flags)
{
	struct nl_msg *request = request_for(TLSF_CMD_ARENA_NEW, name);

	nla_put_u64(request, TLSF_A_SIZE, size);
	nla_put_u64(request, TLSF_A_MAX_SIZE, max_size);
	nla_put_u32(request, TLSF_A_FLAGS, flags);
	nla_put_flag(request, TLSF_A_TRANSIENT);
	return send_request(request);
}

void create(const char *name, __u64 size, __u64 max_size, __u32 flags)
{
	expect_equal(0, try_create(name, size, max_size, flags));
}

int set_limit(const char *arena, int attribute, __u64 value)
{
	struct nl_msg *request = request_for(TLSF_CMD_ARENA_SET, arena);

	nla_put_u64(request, attribute, value);
	return send_request(request);
}

static __u64 extract_number(struct json_object *object, const char *key)
{
	__u64 number = get_number(object, key);

	expect(json_object_object_get(object, key));
	json_object_put(object);
	return number;
}

__u64 arena_value(const char *arena, const char *key)
{
	return extract_number(query_arena(&nl, arena), key);
}

__u64 quota(const char *key)
{
	return extract_number(query(&nl, request_for(TLSF_CMD_QUOTA_GET, NULL), quota_fields), key);
}

__u64 live_blocks(const char *arena)
{
	return arena_value(arena, "allocs") - arena_value(arena, "frees");
}

__u64 charge_of(__u64 size, __u64 max_size, __u32 flags)
{
	__u64 before = quota("bytes"), charge;

	create("sample", size, max_size, flags);
	charge = quota("bytes") - before;
	expect_equal(0, send_command(TLSF_CMD_ARENA_DEL, "sample"));
	expect(charge >= MAX(size, max_size) + TLSF_ARENA_CHARGE);
	return charge;
}

int run_many(const char *arena, const struct tlsf_op *op, unsigned int count, unsigned int step)
{
	struct tlsf_op next = *op;

	batch_clear(&latest);
	for (unsigned int i = 0; i < count; i++, next.handle += step)
		batch_add(&latest, next);
	memset(latest.written, WRITTEN_BYTE, latest.written_size);
	batch_run(&latest, &nl, arena);
	return latest.results[count - 1];
}

void set_parameter(const char *path, const char *value)
{
	int fd = open(path, O_WRONLY);

	expect_equal(strlen(value), write(fd, value, strlen(value)));
	close(fd);
}

void tenant_do(const char *action)
{
	set_parameter("/sys/module/tenant/parameters/action", action);
}

pid_t spawn(void (*function)(void))
{
	pid_t child = fork();

	expect(child >= 0);
	if (child)
		return child;
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	link_close(&nl);
	link_open(&nl);
	function();
	exit(EXIT_SUCCESS);
}

static int await_status(pid_t child)
{
	int status;

	expect_equal(child, waitpid(child, &status, 0));
	return status;
}

void await_success(pid_t child)
{
	expect_equal(0, await_status(child));
}

void stop(pid_t child)
{
	kill(child, SIGKILL);
	expect_equal(SIGKILL, await_status(child));
}
