/* SPDX-License-Identifier: GPL-2.0 */
/* What the arenas' suites share. All that these make is undone when the case ends. */
#ifndef ARENA_TEST_H
#define ARENA_TEST_H

#include <kunit/test.h>
#include <linux/delay.h>
#include <linux/hrtimer.h>
#include <linux/jiffies.h>
#include <linux/prandom.h>
#include <linux/sizes.h>
#include <linux/tlsf.h>

/* What a block costs beyond its usable size, in an arena without padding. */
#define ARENA_HEADER 8

#define ARENA_SUITE(suite, cases)						\
	static struct kunit_suite suite = { .name = #suite, .test_cases = cases };	\
	kunit_test_suite(suite)

/* From arena_fixture.c */

/* Gives it a name if it has none. It must verify at the end, and is reset and destroyed. */
struct tlsf_arena *arena_from(struct kunit *test, struct tlsf_arena_config config);
#define arena_new(test, ...) arena_from(test, (struct tlsf_arena_config){ __VA_ARGS__ })

/* Destroys it now, as it is. */
void arena_destroy(struct kunit *test, struct tlsf_arena *arena);

struct tlsf_stats arena_stats(struct tlsf_arena *arena);

/* Runs a case on each kind of arena. */
const void *arena_kind_gen_params(const void *prev, char *description);
unsigned int arena_kind(struct kunit *test);
#define ARENA_CASE_EACH_KIND(name) KUNIT_CASE_PARAM(name, arena_kind_gen_params)

/* These end the case if they fail. */
void *arena_block(struct kunit *test, struct tlsf_arena *arena, size_t size);
void *arena_memory(struct kunit *test, size_t size);
void arena_pin(struct kunit *test, unsigned int cpu);
void arena_write_file(struct kunit *test, const char *path, const char *text);

/* As arena_write_file(), but returns 0 or -errno. */
int arena_try_write_file(const char *path, const char *text);

/* Blocks, each of which starts with a pointer to the one before. */
struct arena_chain {
	void *last;
	size_t count;
};

/* Adds blocks until there are @count, or one is refused. Works in any context. */
void arena_fill(struct tlsf_arena *arena, struct arena_chain *chain, size_t count, size_t size,
		gfp_t gfp);
void arena_empty(struct tlsf_arena *arena, struct arena_chain *chain);

/* Whether all of @size bytes are @byte. KASAN is not asked: they may be free space. */
bool arena_bytes_are(const void *mem, size_t size, u8 byte);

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

/* Waits for background work. The limit is there against a hang, and asserts no speed. */
#define ARENA_EVENTUALLY(test, condition) do {						\
	unsigned long __limit = jiffies + 60 * HZ;					\
	bool __met;									\
											\
	while (!(__met = (condition)) && time_before(jiffies, __limit))			\
		msleep(20);								\
	KUNIT_ASSERT_TRUE_MSG(test, __met, "never came about: %s", #condition);		\
} while (0)

#endif /* ARENA_TEST_H */
