// SPDX-License-Identifier: GPL-2.0
/* Every field of a heap, given each of many wrong values in turn. */
#include "scene.h"

struct field {
	const char *name;
	void *at;
	size_t width;
	struct tlsf_block *used;	/* the block, if this is in a used one's header */
};

struct sweep {
	struct kunit *test;
	struct field field[128];
	size_t fields;
	struct tlsf_block_info block[32];
	size_t blocks;
	void (*check)(struct sweep *sweep, const struct field *field);
	size_t checked;
};

#define ADD(sweep, lvalue, owner) \
	add(sweep, (struct field){ #lvalue, &(lvalue), sizeof(lvalue), owner })

static void add(struct sweep *sweep, struct field field)
{
	KUNIT_ASSERT_LT(sweep->test, sweep->fields, ARRAY_SIZE(sweep->field));
	sweep->field[sweep->fields++] = field;
}

static void add_region(struct sweep *sweep, struct tlsf_region *region)
{
	struct tlsf_block *end_marker = tlsf_at(heap_of(sweep->test), region->end);

	ADD(sweep, region->next, NULL);
	ADD(sweep, region->end, NULL);
	ADD(sweep, region->seal, NULL);
	ADD(sweep, end_marker->tag, NULL);
	ADD(sweep, end_marker->size, NULL);
}

static bool add_block(const struct tlsf_block_info *info, void *ctx)
{
	struct tlsf_block *block = tlsf_block_of(info->ptr);
	bool is_free = info->state == TLSF_BLOCK_FREE;
	struct sweep *sweep = ctx;

	KUNIT_ASSERT_LT(sweep->test, sweep->blocks, ARRAY_SIZE(sweep->block));
	sweep->block[sweep->blocks++] = *info;
	if ((void *)block == info->region + TLSF_REGION_HEAD)
		add_region(sweep, info->region);
	if (link_to(sweep->test, block) == heap_of(sweep->test)->remainder)
		return true;
	ADD(sweep, block->tag, is_free ? NULL : block);
	ADD(sweep, block->size, is_free ? NULL : block);
	if (is_free)
		ADD(sweep, *tlsf_footer_before(block_after(block)), NULL);
	if ((is_free && info->size >= TLSF_MIN_BLOCK) || info->state == TLSF_BLOCK_CACHED) {
		ADD(sweep, block->next, NULL);
		ADD(sweep, block->prev, NULL);
	}
	return true;
}

static void store(const struct field *field, u64 value)
{
	if (field->width == sizeof(u32))
		*(u32 *)field->at = value;
	else
		*(u64 *)field->at = value;
}

static u64 load(const struct field *field)
{
	return field->width == sizeof(u32) ? *(u32 *)field->at : *(u64 *)field->at;
}

static void try_value(struct sweep *sweep, const struct field *field, u64 value)
{
	u64 old = load(field);

	store(field, value);
	if (load(field) != old) {
		sweep->check(sweep, field);
		sweep->checked++;
	}
	store(field, old);
}

static void try_values(struct sweep *sweep, const struct field *field)
{
	const u64 old = load(field), end = link_to(sweep->test, end_marker_of(sweep->test));
	const u64 values[] = {
		0, -1, ~old, -old, old + TLSF_GRAIN, old - TLSF_GRAIN, 0x6b6b6b6b6b6b6b6b,
		end - TLSF_GRAIN, end, end + TLSF_GRAIN, end + SZ_4K,
	};

	for (size_t i = 0; i < ARRAY_SIZE(values); i++)
		try_value(sweep, field, values[i]);
	for (size_t bit = 0; bit < 8 * field->width; bit++)
		try_value(sweep, field, old ^ 1ULL << bit);
	for (size_t i = 0; i < sweep->blocks && !field->used; i++)
		try_value(sweep, field, link_to(sweep->test, tlsf_block_of(sweep->block[i].ptr)));
}

static struct sweep *new_sweep(struct kunit *test)
{
	struct sweep *sweep = heap_map(test, sizeof(*sweep));

	sweep->test = test;
	ASSERT_OK(test, tlsf_heap_walk(heap_of(test), add_block, sweep));
	return sweep;
}

static void run(struct sweep *sweep, void (*check)(struct sweep *sweep, const struct field *field))
{
	sweep->check = check;
	for (size_t i = 0; i < sweep->fields; i++)
		try_values(sweep, &sweep->field[i]);
	kunit_info(sweep->test, "%zu wrong values in %zu fields\n", sweep->checked, sweep->fields);
	KUNIT_ASSERT_GT(sweep->test, sweep->checked, 32 * sweep->fields);
}

/* A tag holds a count and an alignment, so some wrong values say what could be true. */
static bool spells_a_state(struct kunit *test, const struct tlsf_block *block)
{
	tlsf_word_t order = tlsf_state(heap_of(test), block) >> TLSF_ALIGN_SHIFT;

	if (order >= 32 || (order && 1UL << order <= TLSF_GRAIN))
		return false;
	return !((uintptr_t)tlsf_payload(block) & ((1UL << order) - 1));
}

static bool go_on(const struct tlsf_block_info *block, void *ctx)
{
	return block && !ctx;
}

static void is_reported(struct sweep *sweep, const struct field *field)
{
	struct kunit *test = sweep->test;
	struct tlsf_fault fault;

	tlsf_heap_walk(heap_of(test), go_on, NULL);
	if (tlsf_is_corruption(tlsf_heap_verify(heap_of(test), &fault)))
		return;
	KUNIT_ASSERT_TRUE_MSG(test, field->used && field->at == &field->used->tag &&
			      spells_a_state(test, field->used), "%s at %lld is %#llx",
			      field->name, (long long)link_to(test, field->at),
			      (long long)load(field));
}

static void the_verifier_reports_each_field_of_the_regions(struct kunit *test)
{
	heap_scene_between_fences(test);
	run(new_sweep(test), is_reported);
}

/* It has to trust the base and the first region's offset, and cannot know the key. */
static void the_verifier_reports_each_field_of_the_heap(struct kunit *test)
{
	size_t list = tlsf_list_of(tlsf_size(heap_scene_between_fences(test).free[0]));
	struct sweep *sweep = new_sweep(test);
	struct tlsf_heap *heap = heap_of(test);

	sweep->fields = 0;
	ADD(sweep, heap->span, NULL);
	ADD(sweep, heap->remainder, NULL);
	ADD(sweep, heap->remainder_end, NULL);
	ADD(sweep, heap->capacity, NULL);
	ADD(sweep, heap->usable, NULL);
	ADD(sweep, heap->used, NULL);
	ADD(sweep, heap->garbage, NULL);
	ADD(sweep, heap->map[0], NULL);
	ADD(sweep, heap->map[TLSF_MAP_WORDS - 1], NULL);
	ADD(sweep, heap->head[list], NULL);
	ADD(sweep, heap->head[TLSF_LISTS - 1], NULL);
	run(sweep, is_reported);
}

static void scribble(struct kunit *test, void *ptr, size_t size)
{
	KUNIT_ASSERT_TRUE(test, !ptr || (size_t)((u8 *)ptr - memory_of(test)) < HEAP_SIZE - size);
	if (ptr)
		memset(ptr, 0x5a, size);
}

static void allocate_a_little(struct kunit *test)
{
	scribble(test, tlsf_heap_alloc(heap_of(test), SCENE_SIZE), SCENE_SIZE);
	scribble(test, tlsf_heap_search(heap_of(test), 100, 128), 100);
	scribble(test, tlsf_cache_alloc(cache_of(test), SCENE_SIZE), SCENE_SIZE);
	scribble(test, tlsf_cache_alloc(cache_of(test), 1000), 1000);
}

/* A used block has to be intact until its turn comes. */
static void release(struct kunit *test, const struct tlsf_block_info *block, bool grows)
{
	if (block->state != TLSF_BLOCK_USED)
		return;
	KUNIT_ASSERT_TRUE(test, heap_painted(block->ptr, block->size - TLSF_HEADER, 0));
	if (grows)
		scribble(test, tlsf_heap_realloc(heap_of(test), block->ptr, 300), 300);
	else
		tlsf_heap_free(heap_of(test), block->ptr);
}

/* Goes on using a corrupt heap, in an order that @turn picks, and then mends it. */
static void carry_on(struct sweep *sweep, size_t turn)
{
	struct kunit *test = sweep->test;

	if (turn % 2)
		allocate_a_little(test);
	for (size_t i = 0; i < sweep->blocks; i++)
		release(test, &sweep->block[(turn / 2 + i) % sweep->blocks], (turn + i) % 5 == 0);
	tlsf_heap_collect(heap_of(test), NULL, NULL);
	tlsf_cache_flush(cache_of(test));
	allocate_a_little(test);
	tlsf_heap_remove_region(heap_of(test), memory_of(test));
	heap_roll_back(test);
}

/* A free takes any alignment in a tag on trust, as it does any possible state. */
static bool fools_the_calls(struct kunit *test, const struct tlsf_block *block)
{
	return spells_a_state(test, block) ||
	       !(tlsf_state(heap_of(test), block) & ~TLSF_ALIGN_MASK);
}

static void does_no_harm(struct sweep *sweep, const struct field *field)
{
	if (!field->used || !fools_the_calls(sweep->test, field->used))
		carry_on(sweep, sweep->checked);
}

/* One region: between two, only a port's TLSF_PEEK could follow a bad footer safely. */
static void no_call_writes_through_a_bad_field(struct kunit *test)
{
	struct sweep *sweep;

	heap_scene(test);
	sweep = new_sweep(test);
	heap_snapshot(test);
	run(sweep, does_no_harm);
}

/* The payloads of used blocks are spared: they are how harm is seen. */
static void overflow_into(struct sweep *sweep, const struct tlsf_block_info *victim, u8 byte)
{
	size_t most = victim->state == TLSF_BLOCK_USED ? TLSF_HEADER :
		      min(victim->size, TLSF_MIN_BLOCK);

	for (size_t length = TLSF_HEADER; length <= most; length += 4) {
		memset(tlsf_block_of(victim->ptr), byte, length);
		KUNIT_ASSERT_NE(sweep->test, tlsf_heap_verify(heap_of(sweep->test), NULL), TLSF_OK);
		carry_on(sweep, sweep->checked++);
	}
}

static void no_call_trusts_a_header_that_a_fill_ran_over(struct kunit *test)
{
	static const u8 bytes[] = { 0, 1, 'A', 'B', 0x6b, 0xa5, 0xff };
	struct sweep *sweep;

	heap_scene(test);
	sweep = new_sweep(test);
	heap_snapshot(test);
	for (size_t i = 0; i < sweep->blocks - 1; i++)
		for (size_t j = 0; j < ARRAY_SIZE(bytes); j++)
			overflow_into(sweep, &sweep->block[i], bytes[j]);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(the_verifier_reports_each_field_of_the_regions),
	KUNIT_CASE(the_verifier_reports_each_field_of_the_heap),
	KUNIT_CASE(no_call_writes_through_a_bad_field),
	KUNIT_CASE(no_call_trusts_a_header_that_a_fill_ran_over),
	{}
};

HEAP_SUITE(tlsf_heap_sweep, cases);
