/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/*
 * The format of blocks and regions. Nothing else touches their bytes.
 *
 *   used block   | tag | size, PREV_FREE | payload ...                     |
 *   free block   | tag | size, FREE      | next | prev | ...  | size, FREE |
 *   cached block | tag | size, PREV_FREE | next | seal | ...               |
 *   region       | next | end | seal | blocks ...      | 0 | PREV_FREE     |
 *
 * A used block's tag is the heap's key + its size + its state. The state is 0
 * for a block with one reference and no alignment, so one comparison tells
 * that a pointer is a block, of this heap, since the last reset, whose size is
 * intact and which may be freed. The tag comes first, so that an overflow from
 * below reaches it before the size.
 *
 * Neighbours write only a used block's PREV_FREE, and holders only its tag. A
 * port can therefore change states without the lock that guards the rest.
 *
 * A free block's tag seals its size and links, and is checked before they drive
 * a write. Free space too small for the links, down to one header, is a free
 * block on no list, a fragment; merging alone gets it back. The remainder is a
 * free block with no header or footer: the heap has both its ends. The end marker
 * has room for links, which are read if an overflow makes it look free.
 */
#ifndef TLSF_BLOCK_H
#define TLSF_BLOCK_H

#include "tlsf_hooks.h"

/* Where any address can be read, a misaligned pointer is just one more with a wrong tag. */
#if defined(__x86_64__) || defined(__i386__)
#define TLSF_READ_ALIGN 1
#else
#define TLSF_READ_ALIGN sizeof(tlsf_word_t)
#endif

typedef tlsf_word_t __attribute__((__aligned__(TLSF_READ_ALIGN))) tlsf_header_word_t;
typedef tlsf_link_t __attribute__((__aligned__(TLSF_READ_ALIGN))) tlsf_block_link_t;

struct TLSF_ALIASES tlsf_block {
	tlsf_header_word_t tag;
	tlsf_header_word_t size;
	tlsf_block_link_t next;
	tlsf_block_link_t prev;	/* first on its list: see tlsf_head_link() */
};

/* A region goes by the offset of its first block. They are listed in order. */
struct TLSF_ALIASES tlsf_region {
	tlsf_link_t next;
	tlsf_link_t end;	/* the end marker */
	tlsf_link_t seal;
};

typedef tlsf_word_t TLSF_ALIASES tlsf_footer_t;

#define TLSF_FREE	((tlsf_word_t)1)
#define TLSF_PREV_FREE	((tlsf_word_t)2)
#define TLSF_FLAGS	(TLSF_FREE | TLSF_PREV_FREE)

/* No size has these bits. Set by an underflow, they could wrap a tag into a state. */
#define TLSF_TOO_WIDE	(~(tlsf_word_t)((tlsf_word_t)-1 >> 1 & (size_t)-1 >> 1))

/* A state is log2(alignment) << 20, plus references - 1 or one of these. */
#define TLSF_CACHED	(TLSF_MAX_REFS + 0)
#define TLSF_GARBAGE	(TLSF_MAX_REFS + 1)
#define TLSF_ISOLATED	(TLSF_MAX_REFS + 2)	/* garbage that a collector has picked up */
#define TLSF_PENDING	(TLSF_MAX_REFS + 3)	/* the port will free it later */
#define TLSF_ALIGN_SHIFT 20
#define TLSF_CHUNK	(TLSF_CACHED + (1U << TLSF_ALIGN_SHIFT))	/* see tlsf_chunk_size() */
#define TLSF_ALIGN_MASK	((tlsf_word_t)63 << TLSF_ALIGN_SHIFT)

/* A block's offset is that of its payload, which is what callers have in hand. */
static TLSF_INLINE void *tlsf_payload_at(const struct tlsf_heap *heap, tlsf_off_t at)
{
	return (void *)(heap->base + (uintptr_t)at);
}

static TLSF_INLINE struct tlsf_block *tlsf_at(const struct tlsf_heap *heap, tlsf_off_t at)
{
	return (struct tlsf_block *)(heap->base + (uintptr_t)at - TLSF_HEADER);
}

static TLSF_INLINE tlsf_off_t tlsf_offset_of(const struct tlsf_heap *heap, const void *ptr)
{
	return (ptrdiff_t)((uintptr_t)ptr - heap->base);
}

static TLSF_INLINE tlsf_off_t tlsf_offset(const struct tlsf_heap *heap, const void *block)
{
	return tlsf_offset_of(heap, (const char *)block + TLSF_HEADER);
}

static TLSF_INLINE tlsf_off_t tlsf_after(tlsf_off_t at, size_t size)
{
	return (ptrdiff_t)((size_t)at + size);
}

static TLSF_INLINE size_t tlsf_distance(tlsf_off_t from, tlsf_off_t to)
{
	return (size_t)to - (size_t)from;
}

/* Offsets wrap where the regions span over half of the address space; addresses never do. */
static TLSF_INLINE bool tlsf_below(const struct tlsf_heap *heap, tlsf_off_t a, tlsf_off_t b)
{
	return heap->base + (uintptr_t)a < heap->base + (uintptr_t)b;
}

/* For a pointer that has passed one of the checks below. */
static TLSF_INLINE struct tlsf_block *tlsf_block_of(const void *ptr)
{
	return (struct tlsf_block *)((char *)ptr - TLSF_HEADER);
}

static TLSF_INLINE void *tlsf_payload(const struct tlsf_block *block)
{
	return (char *)block + TLSF_HEADER;
}

static TLSF_INLINE size_t tlsf_size(const struct tlsf_block *block)
{
	return (size_t)TLSF_LOAD(block->size) & ~(size_t)TLSF_FLAGS;
}

static TLSF_INLINE size_t tlsf_payload_size(const struct tlsf_block *block)
{
	return tlsf_size(block) - TLSF_HEADER;
}

#define TLSF_MAX_REQUEST (TLSF_MAX_REGION - TLSF_REGION_OVERHEAD - TLSF_HEADER)

/* Whether any heap could serve @request; if so, tlsf_size_for() cannot overflow. */
static TLSF_INLINE bool tlsf_possible(size_t request)
{
	return request - 1 < TLSF_MAX_REQUEST;
}

static TLSF_INLINE size_t tlsf_size_for(size_t request)
{
	return TLSF_BLOCK_SIZE(request);
}

/*
 * Whether a block with links could start at @at, going by the heap's bounds. They
 * follow the addresses, so NULL is never within them. A zeroed heap's are empty.
 */
static TLSF_INLINE bool tlsf_within(const struct tlsf_heap *heap, tlsf_off_t at)
{
	return tlsf_likely(tlsf_distance(heap->lo, at) < heap->span);
}

/* The span of a heap whose last region has its end marker at @end. */
static TLSF_INLINE size_t tlsf_span_to(const struct tlsf_heap *heap, tlsf_off_t end)
{
	return tlsf_distance(heap->lo, end) - TLSF_MIN_BLOCK + 1;
}

static TLSF_INLINE size_t tlsf_remainder_size(const struct tlsf_heap *heap)
{
	return (tlsf_count_t)tlsf_distance(heap->remainder, heap->remainder_end);
}

/* Notes corruption that an operation has run into, for callers that see only NULL. */
static TLSF_INLINE enum tlsf_status tlsf_damaged(struct tlsf_heap *heap, enum tlsf_status why)
{
	heap->damage = (uint8_t)why;
	return why;
}

static TLSF_INLINE bool tlsf_is_corruption(enum tlsf_status status)
{
	return status >= TLSF_BAD_REGION;
}

/* Free blocks */

static TLSF_INLINE bool tlsf_is_free(const struct tlsf_block *block)
{
	return block->size & TLSF_FREE;
}

static TLSF_INLINE bool tlsf_follows_free(const struct tlsf_block *block)
{
	return block->size & TLSF_PREV_FREE;
}

static TLSF_INLINE void tlsf_set_follows_free(struct tlsf_block *block, bool follows)
{
	TLSF_STORE(block->size,
		   follows ? block->size | TLSF_PREV_FREE : block->size & ~TLSF_PREV_FREE);
}

static TLSF_INLINE size_t tlsf_free_size(const struct tlsf_block *block)
{
	return (size_t)(block->size - TLSF_FREE);
}

static TLSF_INLINE bool tlsf_is_listed(const struct tlsf_block *block)
{
	return block->size > TLSF_MIN_BLOCK;
}

/*
 * The part of a seal that stands for two links, or for a change from one to the
 * other. A plain fold of wide links would be the same for 0, -1 and any fill.
 */
static TLSF_INLINE tlsf_word_t tlsf_fold(tlsf_off_t a, tlsf_off_t b)
{
	uint64_t both = (uint64_t)(a ^ b);
	uint32_t high = sizeof(tlsf_link_t) > sizeof(tlsf_word_t) ? (uint32_t)(both >> 32) : 0;

	return (tlsf_word_t)both ^ high ^ high >> 1;
}

/* A seal is of the bare size, so that a run of equal words does not pass. */
static TLSF_INLINE bool tlsf_listed_ok(const struct tlsf_block *block)
{
	return tlsf_likely((block->tag ^ tlsf_fold(block->next, block->prev)) + TLSF_FREE ==
			   block->size);
}

static TLSF_INLINE bool tlsf_free_ok(const struct tlsf_block *block)
{
	tlsf_word_t seal = block->tag;

	if (tlsf_likely(tlsf_is_listed(block)))
		seal ^= tlsf_fold(block->next, block->prev);
	return tlsf_likely(seal + TLSF_FREE == block->size);
}

/* In a block of just a header, the footer is the size word itself. */
static TLSF_INLINE tlsf_footer_t *tlsf_footer_before(const struct tlsf_block *block)
{
	return (tlsf_footer_t *)block - 1;
}

static TLSF_INLINE struct tlsf_block *tlsf_beyond(const struct tlsf_block *block, size_t size)
{
	return (struct tlsf_block *)((char *)block + (ptrdiff_t)size);
}

static TLSF_INLINE void tlsf_write_free_size(struct tlsf_block *block, size_t size)
{
	tlsf_store_alone(block->size, (tlsf_word_t)size + TLSF_FREE);
	*tlsf_footer_before(tlsf_beyond(block, size)) = (tlsf_word_t)size + TLSF_FREE;
}

static TLSF_INLINE void tlsf_write_unlisted(struct tlsf_block *block, size_t size)
{
	block->tag = (tlsf_word_t)size;
	tlsf_write_free_size(block, size);
}

/* Seals a free block of @size, as it gets its links. */
static TLSF_INLINE void tlsf_write_links(struct tlsf_block *block, size_t size, tlsf_link_t next,
					 tlsf_link_t prev)
{
	tlsf_store_alone(block->next, next);
	tlsf_store_alone(block->prev, prev);
	block->tag = (tlsf_word_t)size ^ tlsf_fold(next, prev);
}

/* These two adjust the seal rather than compute it, so one that is broken stays so. */
static TLSF_INLINE void tlsf_change_next(struct tlsf_block *block, tlsf_off_t from, tlsf_off_t to)
{
	block->next = (tlsf_link_t)to;
	block->tag ^= tlsf_fold(from, to);
}

static TLSF_INLINE void tlsf_change_prev(struct tlsf_block *block, tlsf_off_t from, tlsf_off_t to)
{
	block->prev = (tlsf_link_t)to;
	block->tag ^= tlsf_fold(from, to);
}

/* An absorbed header must not pass for a block when its address is freed again. */
static TLSF_INLINE void tlsf_wipe(struct tlsf_block *block)
{
	tlsf_store_alone(block->tag, 0);
	block->size = TLSF_FREE;
}

/*
 * Follows the footer before @block, which is at *@at, and moves that to *@prev.
 * False if no header there agrees with the footer.
 */
static TLSF_INLINE bool tlsf_free_before(const struct tlsf_heap *heap,
					 const struct tlsf_block *block, tlsf_off_t *at,
					 struct tlsf_block **prev)
{
	tlsf_word_t footer = *tlsf_footer_before(block), size = footer - TLSF_FREE, word;

	if (tlsf_unlikely(size % TLSF_GRAIN || size > tlsf_distance(heap->lo, *at)))
		return false;
	*at = tlsf_after(*at, -(size_t)size);
	*prev = tlsf_beyond(block, -(size_t)size);
	return tlsf_likely(TLSF_PEEK(word, &(*prev)->size) && word == footer);
}

/* Used blocks */

static TLSF_INLINE size_t tlsf_keyed(const struct tlsf_heap *heap, size_t size)
{
	return heap->key + size;
}

static TLSF_INLINE tlsf_word_t tlsf_plain_tag(const struct tlsf_heap *heap, size_t size)
{
	return sizeof(tlsf_word_t) > sizeof(size_t) ? heap->key + (tlsf_word_t)size :
						      (tlsf_word_t)tlsf_keyed(heap, size);
}

static TLSF_INLINE void tlsf_write_used(const struct tlsf_heap *heap, struct tlsf_block *block,
					size_t size, bool follows_free, tlsf_word_t state)
{
	tlsf_store_alone(block->tag, tlsf_plain_tag(heap, size) + state);
	block->size = (tlsf_word_t)size | (follows_free ? TLSF_PREV_FREE : 0);
}

/* @change may be negative. */
static TLSF_INLINE void tlsf_change_size(struct tlsf_block *block, size_t change)
{
	tlsf_store_alone(block->tag, block->tag + (tlsf_word_t)(ptrdiff_t)change);
	block->size += (tlsf_word_t)(ptrdiff_t)change;
}

static TLSF_INLINE tlsf_word_t tlsf_state(const struct tlsf_heap *heap,
					  const struct tlsf_block *block)
{
	return TLSF_LOAD(block->tag) - heap->key - (TLSF_LOAD(block->size) & ~TLSF_FLAGS);
}

static TLSF_INLINE void tlsf_set_state(const struct tlsf_heap *heap, struct tlsf_block *block,
				       size_t size, tlsf_word_t state)
{
	TLSF_STORE(block->tag, tlsf_plain_tag(heap, size) + state);
}

/* Fails if another holder has changed the state from @old. */
static TLSF_INLINE bool tlsf_swap_state(const struct tlsf_heap *heap, struct tlsf_block *block,
					tlsf_word_t old, tlsf_word_t state)
{
	tlsf_word_t plain = tlsf_plain_tag(heap, tlsf_size(block));

	return TLSF_SWAP(block->tag, plain + old, plain + state);
}

/* The state's low part: references - 1, TLSF_CACHED and so on. */
static TLSF_INLINE unsigned int tlsf_use(tlsf_word_t state)
{
	return state & ((1U << TLSF_ALIGN_SHIFT) - 1);
}

static TLSF_INLINE void tlsf_set_use(const struct tlsf_heap *heap, struct tlsf_block *block,
				     unsigned int use)
{
	tlsf_word_t state = tlsf_state(heap, block);

	tlsf_set_state(heap, block, tlsf_size(block), state - tlsf_use(state) + use);
}

static TLSF_INLINE size_t tlsf_alignment(tlsf_word_t state)
{
	return (size_t)1 << tlsf_shift((unsigned int)(state >> TLSF_ALIGN_SHIFT));
}

static TLSF_INLINE tlsf_word_t tlsf_aligned_state(size_t align)
{
	return align > TLSF_GRAIN ? tlsf_top_bit(align) << TLSF_ALIGN_SHIFT : 0;
}

/* For a block in state 0, and an alignment above the grain. */
static TLSF_INLINE void tlsf_add_alignment(struct tlsf_block *block, size_t align)
{
	TLSF_STORE(block->tag, block->tag + (tlsf_top_bit(align) << TLSF_ALIGN_SHIFT));
}

static TLSF_INLINE bool tlsf_valid_alignment(size_t align)
{
	return align && !(align & (align - 1));
}

/* The bytes to skip from @block for a payload to be aligned. */
static TLSF_INLINE size_t tlsf_padding(const struct tlsf_block *block, size_t align)
{
	return -(uintptr_t)tlsf_payload(block) & (align - 1);
}

/* Testing the alignment too leaves a stray word one chance in 2^10, not in 2^5. */
static TLSF_INLINE bool tlsf_state_ok(const struct tlsf_block *block, tlsf_word_t state)
{
	tlsf_word_t order = state >> TLSF_ALIGN_SHIFT;

	if (order >= 8 * sizeof(size_t) || (order && tlsf_alignment(state) <= TLSF_GRAIN))
		return state == TLSF_CHUNK;
	return !tlsf_padding(block, order ? tlsf_alignment(state) : TLSF_GRAIN);
}

/*
 * The checks take any @ptr at all. This one reads what would be its tag and its
 * size. Either can lie in an unmapped page while the other does not.
 */
static TLSF_INLINE bool tlsf_peek_header(const struct tlsf_heap *heap, const void *ptr,
					 tlsf_word_t *tag, size_t *size)
{
	tlsf_word_t word;

	if (tlsf_unlikely(!tlsf_within(heap, tlsf_offset_of(heap, ptr)) ||
			  (uintptr_t)ptr % TLSF_READ_ALIGN ||
			  !TLSF_PEEK(*tag, &tlsf_block_of(ptr)->tag) ||
			  !TLSF_PEEK(word, &tlsf_block_of(ptr)->size)))
		return false;
	*size = (size_t)word & ~(size_t)TLSF_FLAGS;
	/* The tag vouches only for the part of a size that fits a size_t. */
	return sizeof(tlsf_word_t) <= sizeof(size_t) || !(word & TLSF_TOO_WIDE);
}

/* Whether @ptr is a block with one reference and no alignment. Sets *@size if so. */
static TLSF_INLINE bool tlsf_is_plain(const struct tlsf_heap *heap, const void *ptr, size_t *size)
{
	tlsf_word_t tag;

#ifdef TLSF_READ_OR_ZERO
	/* Memory that cannot be read then fails as cleared memory does. */
	if (!tlsf_within(heap, tlsf_offset_of(heap, ptr)))
		return false;
	tag = TLSF_READ_OR_ZERO(&tlsf_block_of(ptr)->tag);
	*size = (size_t)TLSF_READ_OR_ZERO(&tlsf_block_of(ptr)->size) & ~(size_t)TLSF_FLAGS;
#else
	if (!tlsf_peek_header(heap, ptr, &tag, size))
		return false;
#endif
	return tlsf_likely(tag == tlsf_plain_tag(heap, *size));
}

static TLSF_INLINE bool tlsf_tag_is_sole(const struct tlsf_heap *heap, tlsf_word_t tag, size_t size)
{
	return tlsf_likely(!((tag - tlsf_plain_tag(heap, size)) & ~TLSF_ALIGN_MASK));
}

/* Whether a header that has been read is that of a block with one reference. */
static TLSF_INLINE bool tlsf_header_is_sole(const struct tlsf_heap *heap, const void *ptr,
					    tlsf_word_t tag, size_t size)
{
	return tlsf_tag_is_sole(heap, tag, size) &&
	       tlsf_likely(!(TLSF_LOAD(tlsf_block_of(ptr)->size) & (TLSF_FREE | TLSF_TOO_WIDE)));
}

static TLSF_INLINE bool tlsf_is_sole(const struct tlsf_heap *heap, const void *ptr, size_t *size)
{
	tlsf_word_t tag;

	return tlsf_peek_header(heap, ptr, &tag, size) &&
	       tlsf_header_is_sole(heap, ptr, tag, *size);
}

/* TLSF_OK if @ptr is a live block. Sets *@state, to 0 if it has none. */
static TLSF_INLINE enum tlsf_status tlsf_check_live(const struct tlsf_heap *heap, const void *ptr,
						    tlsf_word_t *state)
{
	const struct tlsf_block *block;
	tlsf_word_t tag, flags;
	size_t size;

	*state = 0;
	if (tlsf_unlikely(!tlsf_peek_header(heap, ptr, &tag, &size)))
		return TLSF_BAD_POINTER;
	block = tlsf_block_of(ptr);
	tag -= tlsf_plain_tag(heap, size);
	if (tlsf_likely(!tag))
		return TLSF_OK;
	flags = TLSF_LOAD(block->size) & (7 | TLSF_TOO_WIDE);
	if (flags & ~TLSF_PREV_FREE || !tlsf_state_ok(block, tag))
		return flags == TLSF_FREE ? TLSF_DOUBLE_FREE : TLSF_BAD_POINTER;
	*state = tag;
	return tlsf_use(tag) < TLSF_MAX_REFS ? TLSF_OK : TLSF_DOUBLE_FREE;
}

/* As tlsf_check_live(), for a caller that must be the only holder. */
static TLSF_INLINE enum tlsf_status tlsf_check_sole(const struct tlsf_heap *heap, const void *ptr,
						    tlsf_word_t *state)
{
	enum tlsf_status status = tlsf_check_live(heap, ptr, state);

	return !status && tlsf_use(*state) ? TLSF_SHARED : status;
}

/* As tlsf_check_live(), for a caller that only looks: garbage is still there. */
static TLSF_INLINE enum tlsf_status tlsf_check_readable(const struct tlsf_heap *heap,
							const void *ptr)
{
	tlsf_word_t state;
	enum tlsf_status status = tlsf_check_live(heap, ptr, &state);

	return tlsf_use(state) > TLSF_CACHED ? TLSF_OK : status;
}

/* Cached blocks: the seal covers the link, the size and the heap's key. */

static TLSF_INLINE tlsf_link_t tlsf_cache_seal(tlsf_link_t next, size_t keyed)
{
	uint64_t high = sizeof(tlsf_word_t) > sizeof(next) ? (uint64_t)keyed >> 32 : 0;

	return (tlsf_link_t)((uint64_t)next + keyed + high);
}

static TLSF_INLINE void tlsf_write_cached(struct tlsf_block *block, size_t keyed, tlsf_link_t next)
{
	tlsf_store_alone(block->next, next);
	block->prev = tlsf_cache_seal(next, keyed);
	TLSF_STORE(block->tag, (tlsf_word_t)keyed + TLSF_CACHED);
}

/* Whether the seal of a cached block of @size holds. */
static TLSF_INLINE bool tlsf_cached_ok(const struct tlsf_heap *heap, const struct tlsf_block *block,
				       size_t size)
{
	return tlsf_likely(block->prev == tlsf_cache_seal(block->next, tlsf_keyed(heap, size)));
}

/* Reads a cached block's size and link, and returns whether its seal holds. */
static TLSF_INLINE bool tlsf_read_cached(const struct tlsf_heap *heap,
					 const struct tlsf_block *block, size_t *size,
					 tlsf_link_t *next)
{
	*size = tlsf_size(block);
	*next = block->next;
	return tlsf_cached_ok(heap, block, *size);
}

/*
 * A cache carves blocks from the end of a chunk without the heap's lock. The header
 * keeps the size that the chunk started with, and the payload has the present one.
 */
static TLSF_INLINE size_t tlsf_chunk_size(const struct tlsf_block *chunk)
{
	size_t size = (size_t)TLSF_LOAD(*(tlsf_footer_t *)tlsf_payload(chunk));

	TLSF_READ_BARRIER();	/* the header there has been written */
	return size;
}

static TLSF_INLINE void tlsf_set_chunk_size(struct tlsf_block *chunk, size_t size)
{
	TLSF_WRITE_BARRIER();
	TLSF_STORE(*(tlsf_footer_t *)tlsf_payload(chunk), (tlsf_word_t)size);
}

/* Regions */

static TLSF_INLINE struct tlsf_region *tlsf_region_at(const struct tlsf_heap *heap,
						      tlsf_off_t first)
{
	return (struct tlsf_region *)((uintptr_t)tlsf_at(heap, first) - TLSF_REGION_HEAD);
}

static TLSF_INLINE tlsf_off_t tlsf_first_region(const struct tlsf_heap *heap)
{
	return heap->capacity ? heap->lo : 0;
}

static TLSF_INLINE tlsf_link_t tlsf_region_seal(tlsf_link_t next, tlsf_link_t end)
{
	return ~(next ^ end ^ (tlsf_link_t)((size_t)end << 1));
}

static TLSF_INLINE bool tlsf_region_ok(const struct tlsf_region *region)
{
	return region->seal == tlsf_region_seal(region->next, region->end);
}

static TLSF_INLINE void tlsf_write_region(struct tlsf_region *region, tlsf_off_t next,
					  tlsf_off_t end)
{
	region->next = (tlsf_link_t)next;
	region->end = (tlsf_link_t)end;
	region->seal = tlsf_region_seal(region->next, region->end);
}

static TLSF_INLINE void tlsf_write_end(struct tlsf_block *marker)
{
	marker->tag = 0;
	marker->size = 0;
}

/* For a header that follows a block. */
static TLSF_INLINE bool tlsf_is_end(const struct tlsf_block *block)
{
	return !tlsf_size(block);
}

static TLSF_INLINE bool tlsf_end_ok(const struct tlsf_block *marker)
{
	return !marker->tag && !(marker->size & ~TLSF_PREV_FREE);
}

#endif /* TLSF_BLOCK_H */
