/* SPDX-License-Identifier: GPL-2.0 */
/* Every difference between the supported kernels, 6.1 and later. */
#ifndef TLSF_COMPAT_H
#define TLSF_COMPAT_H

#include <linux/hrtimer.h>
#include <linux/mmzone.h>
#include <linux/shrinker.h>
#include <linux/slab.h>
#include <linux/version.h>
#include <net/genetlink.h>

/* The newest kernels keep the timers' per-CPU bases in a header of their own. */
#ifdef __has_include
#if __has_include("linux/hrtimer_bases.h")
#include <linux/hrtimer_bases.h>
#endif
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

/* Empty regions cost nothing to make again, hence no seeks. */
static inline struct shrinker *tlsf_shrinker_register(tlsf_shrinker_fn count, tlsf_shrinker_fn scan)
{
#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 7, 0)
	static struct shrinker shrinker;

	shrinker = (struct shrinker){ .count_objects = count, .scan_objects = scan };
	return register_shrinker(&shrinker, "tlsf") ? NULL : &shrinker;
#define shrinker_free unregister_shrinker
#else
	struct shrinker *shrinker = shrinker_alloc(0, "tlsf");

	if (shrinker) {
		shrinker->count_objects = count;
		shrinker->scan_objects = scan;
		shrinker->seeks = 0;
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
#ifndef GENL_MCAST_CAP_SYS_ADMIN
#define GENL_MCAST_CAP_SYS_ADMIN GENL_UNS_ADMIN_PERM
#endif

#endif /* TLSF_COMPAT_H */
