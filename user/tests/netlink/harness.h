/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Each case runs in a process of its own, which a failed expectation ends. The
 * arenas "open" and "closed" are those of scripts/tests/tenant.
 */
#ifndef NETLINK_TEST_HARNESS_H
#define NETLINK_TEST_HARNESS_H

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "batch.h"
#include "query.h"
#include "util.h"

#define KIB	1024ULL
#define MIB	(1024 * KIB)

/* A list of these ends with an empty one. */
struct test {
	const char *claim;
	void (*run)(void);
};

extern const struct test arena_tests[], crowd_tests[], dump_tests[], event_tests[];
extern const struct test handle_tests[], limit_tests[], malformed_tests[], privilege_tests[];
extern const struct test cost_tests[], pool_tests[], unload_tests[];

/* The case's own socket. */
extern struct link nl;

#define expect(condition)	expect_equal(1, !!(condition))
#define expect_equal(wanted, got) compare(wanted, got, #got, __FILE__, __LINE__)
void compare(long long wanted, long long got, const char *what, const char *file, int line);

/* @error is -@wanted, and the extended ack on @nl holds @words. */
#define expect_refusal(wanted, words, error) refused(wanted, words, error, __FILE__, __LINE__)
void refused(int wanted, const char *words, int error, const char *file, int line);

/* For link_call(): @message holds no kernel address. Adds 1 to the int at @count. */
void expect_no_address(struct nlmsghdr *message, void *count);

/* These return 0 or the kernel's -errno. */
int send_request(struct nl_msg *request);
int send_command(int command, const char *arena);
int try_create(const char *name, __u64 size, __u64 max_size, __u32 flags);
int set_limit(const char *arena, int attribute, __u64 value);

/* With the flag that the command needs, if it is a dump. */
struct nl_msg *request_for(int command, const char *arena);
struct nl_msg *batch_request(const char *arena, const struct tlsf_op *ops, size_t count);

/* The arena lasts as long as @nl. */
void create(const char *name, __u64 size, __u64 max_size, __u32 flags);
__u64 arena_value(const char *arena, const char *key);
__u64 quota(const char *key);
__u64 live_blocks(const char *arena);

/* What the quota is charged for such an arena. */
__u64 charge_of(__u64 size, __u64 max_size, __u32 flags);

/* The latest batch of run_op() or run_many(). Writes are of WRITTEN_BYTE. */
extern struct batch latest;
#define WRITTEN_BYTE	0xa5

/* Returns the result of one operation: its code, then handle, size and offset. */
#define run_op(arena, kind, ...) \
	run_many(arena, &(struct tlsf_op){ .code = TLSF_OP_##kind, .handle = __VA_ARGS__ }, 1, 0)

/* Runs @op @count times, adding @step to its handle each time. Returns the last result. */
int run_many(const char *arena, const struct tlsf_op *op, unsigned int count, unsigned int step);

void set_parameter(const char *path, const char *value);
void tenant_do(const char *action);

/* The child has a new socket in @nl. */
pid_t spawn(void (*function)(void));
void await_success(pid_t child);
void stop(pid_t child);

#endif /* NETLINK_TEST_HARNESS_H */
