/* SPDX-License-Identifier: GPL-2.0 */
/* The memory behind one region: pages of our own, or the caller's. */
#ifndef TLSF_BACKING_H
#define TLSF_BACKING_H

#include <linux/list.h>
#include <linux/types.h>

struct tlsf_backing {
	struct list_head node;
	void *mem;
	size_t size;
	struct page **pages;	/* NULL if the caller gave the memory */
	size_t nr_pages;
	void *alias;		/* a second mapping, for kmemleak to scan */
	struct list_head aside;	/* while it is out of the heap; @node is for RCU readers */
	struct rcu_head rcu;
};

/* The largest region that an arena with these flags can make. */
size_t tlsf_backing_max(unsigned int flags);

/* Asking for more would drain the machine, until others woke the OOM killer. */
size_t tlsf_backing_affordable(void);

struct tlsf_backing *tlsf_backing_alloc(size_t size, unsigned int flags, int node);
struct tlsf_backing *tlsf_backing_wrap(void *mem, size_t size);
void tlsf_backing_free(struct tlsf_backing *backing);

/* Has kmemleak take the pointers in these pages as references. */
void tlsf_backing_scan(struct tlsf_backing *backing);

/* Whether @address lies in memory that the caller gave, among an RCU list of regions. */
bool tlsf_backing_given(const struct list_head *regions, const void *address);

#endif /* TLSF_BACKING_H */
