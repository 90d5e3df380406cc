/* SPDX-License-Identifier: GPL-2.0 */
/* What the arenas' suites share. All that these make is undone when the case ends. */
#ifndef ARENA_TEST_H
#define ARENA_TEST_H

#include <kunit/test.h>
#include <linux/delay.h>
#include <linux/jiffies.h>
#include <linux/mm.h>
#include <linux/prandom.h>
#include <linux/sizes.h>
#include <linux/tlsf.h>

#include "../guest/await.h"

/* What a block costs beyond its usable size, in an arena without padding. */
#define ARENA_HEADER 8

/* The largest region that the page allocator gives in one piece, and the least that it cannot. */
#define ARENA_LARGEST_LINEAR	(PAGE_SIZE << MAX_PAGE_ORDER)
#define ARENA_LEAST_MAPPED	(ARENA_LARGEST_LINEAR + PAGE_SIZE)

/* Makes any block fit for tlsf_free_rcu(). */
struct arena_item {
	struct rcu_head rcu;
};

#define ARENA_SUITE(suite, cases)						\
	static struct kunit_suite suite = { .name = #suite, .test_cases = cases };	\
	kunit_test_suite(suite)

#define ARENA_EVENTUALLY(test, condition) do {					\
	bool __came = arena_await(condition);					\
										\
	KUNIT_ASSERT_TRUE_MSG(test, __came, "never came about: %s", #condition);	\
} while (0)

/* From fixture.c */

/* Gives it a name if it has none. It must verify at the end, and is reset and destroyed. */
struct tlsf_arena *arena_from(struct kunit *test, struct tlsf_arena_config config);
#define arena_new(test, ...) arena_from(test, (struct tlsf_arena_config){ __VA_ARGS__ })

/* The first leaves it to the case to destroy; the second does so now, as it is. */
void arena_disown(struct kunit *test, struct tlsf_arena *arena);
void arena_destroy(struct kunit *test, struct tlsf_arena *arena);

struct tlsf_stats arena_stats(struct tlsf_arena *arena);

struct arena_kind {
	const char *name;
	unsigned int flags;
};

extern const struct arena_kind arena_kinds[6];

/* A generator's arguments differ between kernels, so KUnit's macro makes it in each file. */
__maybe_unused KUNIT_ARRAY_PARAM_DESC(arena_kind, arena_kinds, name);

/* Runs a case on each kind of arena. */
unsigned int arena_kind(struct kunit *test);
#define ARENA_CASE_EACH_KIND(name) KUNIT_CASE_PARAM(name, arena_kind_gen_params)

/* These end the case if they fail. */
void *arena_block(struct kunit *test, struct tlsf_arena *arena, size_t size);
void *arena_memory(struct kunit *test, size_t size);
void arena_pin(struct kunit *test, unsigned int cpu);
void arena_write_file(struct kunit *test, const char *path, const char *text);

/* Frees what arena_memory() gave, before the case ends. */
void arena_free_memory(struct kunit *test, void *mem);

/* As filp_open(). */
struct file *arena_open(const char *path, int flags);

/* As arena_write_file(), but returns 0 or -errno. */
int arena_try_write_file(const char *path, const char *text);

static inline struct page *arena_page_of(const void *ptr)
{
	return is_vmalloc_addr(ptr) ? vmalloc_to_page(ptr) : virt_to_page(ptr);
}

/* Takes a reference to a block's page, by which to see when the arena has dropped its own. */
struct page *arena_watch_page(struct kunit *test, const void *ptr);

static inline bool arena_let_go(const struct page *page)
{
	return page_ref_count(page) == 1;
}

/* Blocks, each of which starts with a pointer to the one before. */
struct arena_chain {
	void *last;
	size_t count;
};

/* Adds blocks until there are @count, or one is refused. Works in any context. */
void arena_fill(struct tlsf_arena *arena, struct arena_chain *chain, size_t count, size_t size,
		gfp_t gfp);
void arena_empty(struct tlsf_arena *arena, struct arena_chain *chain);

/* As !memchr_inv() and memset(), but unseen by KASAN, for headers and free space. */
bool arena_bytes_are(const void *mem, size_t size, u8 byte);
void arena_scribble(void *mem, size_t size, u8 byte);

/* Logs the seed, which the module's parameter of that name replays. */
void arena_seed(struct kunit *test, struct rnd_state *random);

static inline u32 arena_below(struct rnd_state *random, u32 limit)
{
	return prandom_u32_state(random) % limit;
}

/* From 1 to 2^@order, with each power of two as likely as another. */
static inline size_t arena_random_size(struct rnd_state *random, unsigned int order)
{
	return 1 + arena_below(random, 2U << arena_below(random, order));
}

/* From context.c. Functions given to these must not use KUnit's assertions. */

enum arena_context {
	ARENA_IN_TASK,
	ARENA_IN_SOFTIRQ,
	ARENA_IN_HARDIRQ,
	ARENA_IN_RAW_LOCK,
	ARENA_IN_NMI,
};

/* Runs @function on the CPU that the case is pinned to, and waits for it. */
void arena_run_in(struct kunit *test, enum arena_context context, void (*function)(void *data),
		  void *data);

/* Runs @count calls at once, spread over the CPUs in turn, and waits for them. */
void arena_crowd(struct kunit *test, unsigned int count,
		 void (*function)(void *data, unsigned int index), void *data);

/* Runs @function in a timer's hard interrupt on this CPU, again and again. */
void arena_tick(struct kunit *test, void (*function)(void *data), void *data);

/* Has NMIs run @function, or skips the case. Sending one waits for it, in any context. */
void arena_expect_nmis(struct kunit *test, void (*function)(void *data), void *data);
void arena_send_nmi(unsigned int cpu);

/* From probe.c. The same holds for functions given to these. */

/* Attaches @probe to one of the kernel's own tracepoints, or skips the case. */
void arena_probe(struct kunit *test, const char *name, void *probe, void *data);

/*
 * Runs @function whenever the case's own thread is about to take an arena's lock,
 * or to drop it. Skips the case without lockdep.
 */
void arena_before_lock(struct kunit *test, void (*function)(void *data), void *data);
void arena_before_unlock(struct kunit *test, void (*function)(void *data), void *data);

#endif /* ARENA_TEST_H */
