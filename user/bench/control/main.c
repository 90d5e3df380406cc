// SPDX-License-Identifier: GPL-2.0
/*
 * Times the netlink family, or a command, and prints rows as tlsf_bench.ko does.
 * The time is the processor's, in the client and the kernel together.
 */
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "link.h"
#include "util.h"

#define ARENA		"bench"
#define BLOCK_SIZE	64
#define OPERATIONS	8192

static struct link kernel;

static double cpu_time(void)
{
	struct timespec time;

	clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
	return time.tv_sec * 1e9 + time.tv_nsec;
}

/* Keeps @request, so that building one is no part of any figure. */
static void call(struct nl_msg *request)
{
	nlmsg_get(request);
	link_check(&kernel, link_call(&kernel, request, NULL, NULL));
	if (*kernel.message)
		errx(EXIT_FAILURE, "%s", kernel.message);
}

static double call_once(struct nl_msg *request)
{
	double time = cpu_time();

	call(request);
	time = cpu_time() - time;
	nlmsg_free(request);
	return time;
}

static void create_arena(const char *name, __u64 size)
{
	struct nl_msg *request = link_request(&kernel, TLSF_CMD_ARENA_NEW, 0, name);

	nla_put_u64(request, TLSF_A_SIZE, size);
	nla_put_flag(request, TLSF_A_TRANSIENT);
	call_once(request);
}

static struct nl_msg *batch_of(__u8 code, __u32 first, __u32 count)
{
	struct nl_msg *request = link_request(&kernel, TLSF_CMD_BATCH, 0, ARENA);
	struct tlsf_op ops[TLSF_BATCH_OPS_MAX];

	for (__u32 i = 0; i < count; i++)
		ops[i] = (struct tlsf_op){
			.code = code,
			.handle = first + i,
			.size = code == TLSF_OP_ALLOC ? BLOCK_SIZE : 0,
		};
	nla_put(request, TLSF_A_OPS, count * sizeof(*ops), ops);
	return request;
}

static void time_batches(__u32 count)
{
	struct nl_msg *allocs = batch_of(TLSF_OP_ALLOC, 0, count);
	struct nl_msg *frees = batch_of(TLSF_OP_FREE, 0, count);
	double time = cpu_time();

	for (__u32 done = 0; done < OPERATIONS; done += 2 * count) {
		call(allocs);
		call(frees);
	}
	printf("batch/%u time=%.0f\n", count, (cpu_time() - time) / OPERATIONS);
	nlmsg_free(allocs);
	nlmsg_free(frees);
}

static void time_dump(const char *name, __u32 input, int command, const char *arena)
{
	printf("%s/%u time=%.0f\n", name, input,
	       call_once(link_request(&kernel, command, NLM_F_DUMP, arena)));
}

static void time_block_dumps(__u32 from, __u32 blocks)
{
	for (; from < blocks; from += TLSF_BATCH_OPS_MAX)
		call_once(batch_of(TLSF_OP_ALLOC, from, TLSF_BATCH_OPS_MAX));
	time_dump("class_dump", blocks, TLSF_CMD_CLASS_GET, ARENA);
	time_dump("region_dump", blocks, TLSF_CMD_REGION_GET, ARENA);
}

static void time_arena_dump(__u32 from, __u32 arenas)
{
	char name[TLSF_NAME_MAX];

	for (; from < arenas; from++) {
		snprintf(name, sizeof(name), ARENA "-%u", from);
		create_arena(name, getpagesize());
	}
	time_dump("arena_dump", arenas, TLSF_CMD_ARENA_GET, NULL);
}

static void time_netlink(void)
{
	link_open(&kernel);
	create_arena(ARENA, 64 << 20);
	for (__u32 count = 1; count <= TLSF_BATCH_OPS_MAX; count *= 32)
		time_batches(count);
	time_block_dumps(0, 1 << 10);
	time_block_dumps(1 << 10, 1 << 18);
	time_arena_dump(1, 10);
	time_arena_dump(10, 1000);
	link_close(&kernel);
}

/* The command's own output goes nowhere. */
static void time_command(const char *row, char **argv)
{
	posix_spawn_file_actions_t actions;
	struct rusage usage;
	int status;
	pid_t pid;

	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
	if (posix_spawnp(&pid, *argv, &actions, NULL, argv, environ) ||
	    wait4(pid, &status, 0, &usage) < 0 || status)
		errx(EXIT_FAILURE, "%s failed", *argv);
	timeradd(&usage.ru_utime, &usage.ru_stime, &usage.ru_utime);
	printf("%s time=%.0f\n", row, usage.ru_utime.tv_sec * 1e9 + usage.ru_utime.tv_usec * 1e3);
	posix_spawn_file_actions_destroy(&actions);
}

int main(int argc, char **argv)
{
	if (argc == 2)
		errx(2, "usage: tlsf-bench-control [ROW COMMAND...]");
	if (argc == 1)
		time_netlink();
	else
		time_command(argv[1], argv + 2);
	return EXIT_SUCCESS;
}
