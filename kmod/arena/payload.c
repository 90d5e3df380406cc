// SPDX-License-Identifier: GPL-2.0
#include <linux/dma-mapping.h>
#include <linux/hash.h>
#include <linux/jiffies.h>
#include <linux/kmemleak.h>
#include <linux/poison.h>

#include "payload.h"
#include "span.h"

#define TLSF_REDZONE 24		/* at least */

/* Ends each block of a debug arena. */
struct tlsf_owner {
	unsigned long born;
	unsigned long caller;
	u32 size;		/* as asked; a pool has a slot's index here, which stays */
	u32 seal;
};

static_assert(sizeof(struct tlsf_owner) <= TLSF_MIN_BLOCK - TLSF_HEADER);
static_assert(sizeof(struct tlsf_owner) - offsetof(struct tlsf_owner, size) ==
	      TLSF_SLOT - TLSF_HEADER - TLSF_SLOT_INDEX);

#define TLSF_DEBUG_EXTRA (TLSF_REDZONE + sizeof(struct tlsf_owner))

static size_t dma_line(void)
{
	return max_t(size_t, dma_get_cache_alignment(), L1_CACHE_BYTES);
}

/* A DMA block ends one header short of a line, so that the next payload starts on one. */
size_t tlsf_pad(unsigned int flags, size_t size)
{
	size_t extra = flags & TLSF_ARENA_DEBUG ? TLSF_DEBUG_EXTRA : 0;

	if (!(flags & TLSF_ARENA_DMA))
		return size + extra;
	return ALIGN(size, dma_line()) + ALIGN(extra + TLSF_HEADER, dma_line()) - TLSF_HEADER;
}

size_t tlsf_pad_alignment(unsigned int flags, size_t align)
{
	return max(align, flags & TLSF_ARENA_DMA ? dma_line() : TLSF_GRAIN);
}

size_t tlsf_request_within(unsigned int flags, size_t size)
{
	size_t align = tlsf_pad_alignment(flags, 0);
	size_t lost = TLSF_HEADER + tlsf_pad(flags, 0) + align - TLSF_GRAIN;

	if (size < TLSF_MIN_BLOCK || size < lost)
		return 0;
	return min_t(size_t, ALIGN_DOWN(size - lost, align), TLSF_MAX_ALLOC);
}

void *tlsf_zero_by_page(void *mem, size_t size)
{
	void *page = PTR_ALIGN(mem, PAGE_SIZE), *end = mem + size;

	memset(mem, 0, page - mem);
	for (; end - page >= PAGE_SIZE; page += PAGE_SIZE)
		clear_page(page);
	memset(page, 0, end - page);
	return mem;
}

static struct tlsf_owner *owner_of(const struct tlsf_block *block)
{
	return tlsf_payload(block) + tlsf_payload_size(block) - sizeof(struct tlsf_owner);
}

/* The low byte is for the caller alone, and does not count once one store has cleared that. */
static u32 owner_seal(const struct tlsf_block *block, const struct tlsf_owner *owner)
{
	u32 seal = hash_long((unsigned long)block ^ owner->born, 32);

	seal = hash_32(seal + owner->size, 24) << 8;
	for (unsigned long caller = owner->caller; caller; caller >>= 8)
		seal ^= caller & 0xff;
	return seal;
}

/* False if the record is overwritten, or a walk has met it half written. */
static __no_sanitize_address bool read_owner(const struct tlsf_block *block,
					     struct tlsf_owner *owner)
{
	/* The seal tells whether the copy is whole. */
	*owner = data_race(*owner_of(block));
	return !((owner->seal ^ owner_seal(block, owner)) >> (owner->caller ? 0 : 8));
}

/* As read_owner(), for a caller that goes by the size. */
static bool read_sized_owner(const struct tlsf_block *block, struct tlsf_owner *owner)
{
	return read_owner(block, owner) &&
	       (u64)owner->size + TLSF_DEBUG_EXTRA <= tlsf_payload_size(block);
}

/* Writes all but the size. */
__no_sanitize_address void tlsf_write_owner(struct tlsf_block *block, unsigned long caller)
{
	struct tlsf_owner *owner = owner_of(block);
	struct tlsf_owner record = { jiffies, caller, owner->size };

	owner->caller = caller;
	owner->born = record.born;
	owner->seal = owner_seal(block, &record);
}

void tlsf_read_owner(const struct tlsf_block *block, struct tlsf_extent *extent)
{
	struct tlsf_owner owner;

	if (!read_owner(block, &owner))
		return;
	extent->caller = owner.caller;
	extent->requested = owner.size;
	extent->born = owner.born;
}

/* The block's holder may be writing a new record, which is then left alone. */
__no_sanitize_address void tlsf_forget_owner(struct tlsf_block *block, const struct module *mod)
{
	struct tlsf_owner owner;

	if (read_owner(block, &owner) && tlsf_caller_is_going(owner.caller, mod))
		raw_try_cmpxchg(&owner_of(block)->caller, &owner.caller, 0);
}

size_t tlsf_padded_usable(const struct tlsf_arena *arena, const struct tlsf_block *block)
{
	struct tlsf_owner owner;

	if (!(arena->flags & TLSF_ARENA_DEBUG))
		return ALIGN_DOWN(tlsf_payload_size(block) - tlsf_pad(arena->flags, 0), dma_line());
	return read_sized_owner(block, &owner) ? owner.size :
						 tlsf_payload_size(block) - TLSF_DEBUG_EXTRA;
}

static void write_guards(struct tlsf_block *block, size_t kept, const struct tlsf_request *request)
{
	struct tlsf_owner *owner = owner_of(block);
	void *end = tlsf_payload(block) + request->size;

	memset(tlsf_payload(block) + kept, POISON_INUSE, request->size - kept);
	memset(end, SLUB_RED_ACTIVE, (void *)owner - end);
	owner->size = request->size;
	tlsf_write_owner(block, request->caller);
}

/* Reads the red zone itself, as memchr_inv() would be stopped by KASAN. */
static __no_sanitize_address bool guards_intact(const struct tlsf_block *block)
{
	struct tlsf_owner owner;

	if (!read_sized_owner(block, &owner))
		return false;
	for (const u8 *p = tlsf_payload(block) + owner.size; p < (u8 *)owner_of(block); p++) {
		if (*p != SLUB_RED_ACTIVE)
			return false;
	}
	return true;
}

void __tlsf_payload_check(struct tlsf_arena *arena, const struct tlsf_block *block,
			  unsigned long caller)
{
	if (!guards_intact(block))
		tlsf_misuse(arena, "red-zone-overwritten", caller);
}

/* What a block unknown to kmemleak points to would pass for a leak. */
static void have_all_scanned(struct tlsf_arena *arena)
{
	if (READ_ONCE(arena->untracked))
		return;
	WRITE_ONCE(arena->untracked, true);
	tlsf_kick(arena, TLSF_JOB_REFILL);
}

/*
 * Kmemleak allocates, so it can be told only of blocks from preemptible context.
 * Without CONFIG_PREEMPT_COUNT, nothing but @gfp shows that.
 * Memory that the caller gave may be an object already, and the NMI reserve is scanned whole.
 */
static void track(struct tlsf_arena *arena, const void *ptr, size_t size, gfp_t gfp)
{
	if (!IS_ENABLED(CONFIG_DEBUG_KMEMLEAK))
		return;
	if (!gfpflags_allow_blocking(gfp) && !preemptible())
		have_all_scanned(arena);
	else if (!tlsf_is_external(arena, ptr) && !tlsf_in_nmi_reserve(arena, ptr))
		kmemleak_alloc(ptr, size, 1, gfp & ~__GFP_ZERO);
}

void __tlsf_untrack(struct tlsf_arena *arena, const struct tlsf_block *block)
{
	if (!in_nmi() && !tlsf_is_external(arena, block))
		kmemleak_free(tlsf_payload(block));
}

void tlsf_track_garbage(struct tlsf_arena *arena, const struct tlsf_block *block)
{
	if (!IS_ENABLED(CONFIG_DEBUG_KMEMLEAK))
		return;
	have_all_scanned(arena);
	__tlsf_untrack(arena, block);
}

void tlsf_track_kept(struct tlsf_arena *arena, const struct tlsf_block *block)
{
	tlsf_untrack(arena, block);	/* an NMI could not */
	track(arena, tlsf_payload(block), tlsf_usable(arena, block), GFP_NOIO);
}

void tlsf_shadow_region(const struct tlsf_backing *backing, u8 value)
{
	void *mem = PTR_ALIGN(backing->mem, TLSF_GRAIN);

	tlsf_shadow(mem, ALIGN_DOWN(backing->size - (mem - backing->mem), TLSF_GRAIN), value);
}

/* Any grain may start a block, and kmemleak passes over addresses that it does not know. */
void tlsf_payload_close_region(const struct tlsf_backing *backing)
{
	bool tracked = IS_ENABLED(CONFIG_DEBUG_KMEMLEAK) && backing->pages;

	tlsf_shadow_region(backing, TLSF_SHADOW_OPEN);
	if (!tracked && !want_init_on_free())
		return;
	for (size_t at = 0; at < backing->size; at += PAGE_SIZE) {
		size_t size = min_t(size_t, backing->size - at, PAGE_SIZE);

		for (size_t grain = 0; tracked && grain < size; grain += TLSF_GRAIN)
			kmemleak_free(backing->mem + at + grain);
		memset(backing->mem + at, 0, size);
		cond_resched();
	}
}

/* Of @size bytes that are open, leaves only the first @open so. */
static void fence(const void *mem, size_t open, size_t size)
{
	size_t whole = ALIGN_DOWN(open, TLSF_SHADOW_GRANULE);

	tlsf_shadow(mem + whole, size - whole, TLSF_SHADOW_REDZONE);
	if (open > whole)
		tlsf_shadow(mem + whole, TLSF_SHADOW_GRANULE, open - whole);
}

void __tlsf_payload_ready(struct tlsf_arena *arena, struct tlsf_block *block, size_t kept,
			  const struct tlsf_request *request)
{
	size_t size = tlsf_payload_size(block);
	void *ptr = tlsf_payload(block);

	tlsf_shadow(ptr, size, TLSF_SHADOW_OPEN);
	if (arena->flags & TLSF_ARENA_DEBUG)
		write_guards(block, kept, request);
	if (request->gfp & __GFP_ZERO)
		tlsf_zero(ptr + kept, tlsf_usable(arena, block) - kept);
	tlsf_shadow(block, TLSF_HEADER, TLSF_SHADOW_REDZONE);
	fence(ptr, request->size, size);
	track(arena, ptr, tlsf_usable(arena, block), request->gfp);
}

/* With kmemleak, pointers left in free space would hide leaks. */
void __tlsf_payload_wipe(const struct tlsf_arena *arena, void *mem, size_t size)
{
	if (tlsf_arena_frozen(arena))
		return;
	if (arena->flags & TLSF_ARENA_DEBUG)
		memset(mem, POISON_FREE, size);
	else if (want_init_on_free() || IS_ENABLED(CONFIG_DEBUG_KMEMLEAK))
		tlsf_zero(mem, size);
	tlsf_shadow(mem, size, TLSF_SHADOW_FREED);
}
