/* SPDX-License-Identifier: GPL-2.0 */
/* Every difference between the supported kernels, and what we use of their private interfaces. */
#ifndef TLSF_COMPAT_H
#define TLSF_COMPAT_H

#include <linux/hrtimer.h>
#include <linux/mmzone.h>
#include <linux/rbtree_latch.h>
#include <linux/shrinker.h>
#include <linux/slab.h>
#include <linux/uaccess.h>
#include <linux/version.h>

/* The newest kernels keep the timers' per-CPU bases in a header of their own. */
#ifdef __has_include
#if __has_include("linux/hrtimer_bases.h")
#include <linux/hrtimer_bases.h>
#endif
#endif

/* copy_from_kernel_nofault() would be a call, with a loop in it, in every free. */
static __always_inline bool tlsf_peek(void *to, const void *from, size_t size)
{
	if (size == sizeof(u32))
		__get_kernel_nofault(to, from, u32, fault);
	else
		__get_kernel_nofault(to, from, u64, fault);
	return true;
fault:
	return false;
}

/*
 * With a compiler that has no sound asm goto outputs, the two tests for a fault are a sixth of
 * a free. Here the exception table clears the register instead.
 */
#if defined(CONFIG_X86) && !defined(CONFIG_CC_HAS_ASM_GOTO_OUTPUT)
#define TLSF_READ_OR_ZERO(address) tlsf_read_or_zero(address)

static __always_inline u32 tlsf_read_or_zero(const void *from)
{
	u32 value;

	asm volatile("1: movl %1, %0\n2:\n" _ASM_EXTABLE_TYPE_REG(1b, 2b, EX_TYPE_ZERO_REG, %0)
		     : "=r"(value) : "m"(*(const u32 *)from));
	return value;
}
#endif

/* Tells generic KASAN which bytes of a region belong to a live payload. */
#define TLSF_SHADOW (IS_ENABLED(CONFIG_KASAN_GENERIC) && IS_ENABLED(CONFIG_KASAN_VMALLOC))

/* From mm/kasan/kasan.h. They make reports say out-of-bounds or use-after-free. */
#define TLSF_SHADOW_GRANULE	8
#define TLSF_SHADOW_OPEN	0x00
#define TLSF_SHADOW_REDZONE	0xfe
#define TLSF_SHADOW_FREED	0xff

/* Exported, but declared in no public header. */
void kasan_poison(const void *addr, size_t size, u8 value, bool init);

/* @mem and @size are multiples of the granule. */
static inline void tlsf_shadow(const void *mem, size_t size, u8 value)
{
	if (TLSF_SHADOW)
		kasan_poison(mem, size, value, false);
}

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 5, 0)
#define raw_try_cmpxchg arch_try_cmpxchg
#endif

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 17, 0)
#define system_dfl_wq system_unbound_wq
#endif

/* It publishes links that have no __rcu annotation, which sparse would report. */
#ifdef __CHECKER__
#define latch_tree_insert latch_tree_erase
#endif

/* The oldest kernels lack it. */
#ifndef __uninitialized
#define __uninitialized
#endif

/* MAX_ORDER became inclusive in 6.4, and was renamed in 6.8. */
#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 4, 0)
#define MAX_PAGE_ORDER (MAX_ORDER - 1)
#elif !defined(MAX_PAGE_ORDER)
#define MAX_PAGE_ORDER MAX_ORDER
#endif

typedef unsigned long (*tlsf_shrinker_fn)(struct shrinker *, struct shrink_control *);

/*
 * With these settings a scan comes only at reclaim's last two priorities, and for drop_caches.
 * Lighter reclaim has cheaper pages to take, and idle regions go back within seconds anyway.
 */
#define TLSF_SHRINKER_SEEKS	(2 * DEFAULT_SEEKS)
#define TLSF_SHRINKER_BATCH	LONG_MAX

static inline struct shrinker *tlsf_shrinker_register(tlsf_shrinker_fn count, tlsf_shrinker_fn scan)
{
#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 7, 0)
	static struct shrinker shrinker;

	shrinker = (struct shrinker){
		.count_objects = count,
		.scan_objects = scan,
		.seeks = TLSF_SHRINKER_SEEKS,
		.batch = TLSF_SHRINKER_BATCH,
	};
	return register_shrinker(&shrinker, "tlsf") ? NULL : &shrinker;
#define shrinker_free unregister_shrinker
#else
	struct shrinker *shrinker = shrinker_alloc(0, "tlsf");

	if (shrinker) {
		shrinker->count_objects = count;
		shrinker->scan_objects = scan;
		shrinker->seeks = TLSF_SHRINKER_SEEKS;
		shrinker->batch = TLSF_SHRINKER_BATCH;
		shrinker_register(shrinker);
	}
	return shrinker;
#endif
}

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 13, 0)
static inline void tlsf_hrtimer_setup(struct hrtimer *timer,
				      enum hrtimer_restart (*function)(struct hrtimer *),
				      clockid_t clock, enum hrtimer_mode mode)
{
	hrtimer_init(timer, clock, mode);
	timer->function = function;
}

#define hrtimer_setup tlsf_hrtimer_setup
#endif

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 2, 0)
#define genl_split_ops genl_ops
#endif

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 6, 0)
#define genl_info_dump genl_dumpit_info
#endif

/* Before 6.5 a dump's start() could give no extended ack, so its first page refuses instead. */
#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 5, 0)
#define TLSF_DUMP_START(start) NULL
#else
#define TLSF_DUMP_START(start) (start)
#endif

/* Before 6.8, stable updates apart, a multicast group could ask only for CAP_NET_ADMIN. */
#if defined(GENLMSG_DEFAULT_SIZE) && !defined(GENL_MCAST_CAP_SYS_ADMIN)
#define GENL_MCAST_CAP_SYS_ADMIN GENL_UNS_ADMIN_PERM
#endif

#endif /* TLSF_COMPAT_H */
