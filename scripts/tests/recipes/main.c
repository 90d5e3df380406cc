// SPDX-License-Identifier: GPL-2.0
/* Runs the manual's recipes, which the test extracts to recipes.h. Loading fails if one does. */
#include <linux/anon_inodes.h>
#include <linux/file.h>
#include <linux/irq_work.h>
#include <linux/mman.h>
#include <linux/module.h>
#include <linux/uaccess.h>

#include "nmi.h"
#include "recipes.h"

static struct tlsf_arena *arena;
static LLIST_HEAD(list);
static atomic_t done;
static u8 bytes[RX_MTU];

/* Destroys the arena, and says whether it had served @allocs requests, and got all back. */
static bool served(u64 allocs)
{
	struct tlsf_stats stats;

	tlsf_arena_stats(arena, &stats);
	tlsf_arena_destroy(arena);
	return stats.allocs == allocs && !stats.used && !stats.failures && !stats.misuses;
}

static void fill_a_ring(struct irq_work *work)
{
	for (int i = 0; i < RX_RING; i++)
		rx_receive(arena, &list, bytes, RX_MTU - i);
}

static void deliver(const void *data, size_t length)
{
	atomic_add(!memcmp(data, bytes, length), &done);
}

static bool receive(void)
{
	struct irq_work work = IRQ_WORK_INIT_HARD(fill_a_ring);
	unsigned int cpu, frames = num_online_cpus() * RX_RING;

	arena = rx_create(num_online_cpus());
	if (IS_ERR(arena))
		return false;
	for_each_online_cpu(cpu) {
		set_cpus_allowed_ptr(current, cpumask_of(cpu));
		irq_work_queue(&work);
		irq_work_sync(&work);
	}
	rx_drain(arena, &list, deliver);
	return served(frames) && atomic_xchg(&done, 0) == frames;
}

static void save_errors(void *unused)
{
	for (int i = 1; i <= 4; i++)
		errors_save(arena, &list, bytes, 496 / i);
}

static bool record_errors(void)
{
	struct error_record *record, *next;

	arena = errors_create();
	if (IS_ERR(arena))
		return false;
	if (!nmi_open(save_errors, NULL)) {
		scoped_guard(preempt)
			nmi_broadcast(save_errors);
		nmi_close();
	}
	llist_for_each_entry_safe(record, next, llist_del_all(&list), node)
		tlsf_free(arena, record);
	return served(4 * num_online_cpus());
}

#define SHARED_SIZE (PAGE_SIZE + RX_MTU)

static int map_block(struct file *file, struct vm_area_struct *vma)
{
	return shared_map(file->private_data, SHARED_SIZE, vma);
}

static bool written_through_a_mapping(void *block)
{
	static const struct file_operations operations = { .mmap = map_block };
	struct file *file = anon_inode_getfile("recipe", &operations, block, O_RDWR);
	unsigned long address;
	bool written;

	if (IS_ERR(file))
		return false;
	address = vm_mmap(file, 0, SHARED_SIZE, PROT_WRITE, MAP_SHARED, 0);
	written = !copy_to_user((void __user *)address + PAGE_SIZE, bytes, RX_MTU) &&
		  IS_ERR_VALUE(vm_mmap(file, 0, 3 * PAGE_SIZE, PROT_WRITE, MAP_SHARED, 0));
	vm_munmap(address, SHARED_SIZE);
	fput(file);
	return written && !memcmp(block + PAGE_SIZE, bytes, RX_MTU);
}

/* The larger arena is virtually mapped. */
static bool share(size_t size)
{
	void *block;
	bool written;

	arena = tlsf_arena_create(&(struct tlsf_arena_config){ .name = "shared", .size = size });
	if (IS_ERR(arena))
		return false;
	block = shared_alloc(arena, SHARED_SIZE);
	written = block && written_through_a_mapping(block);
	tlsf_free(arena, block);
	return served(1) && written;
}

static bool control(void)
{
	void *blocks[64];

	arena = control_loop_create(ARRAY_SIZE(blocks), 300);
	if (IS_ERR(arena))
		return false;
	for (int i = 0; i < ARRAY_SIZE(blocks); i++)
		blocks[i] = tlsf_alloc(arena, 300, GFP_ATOMIC);
	for (int i = 0; i < ARRAY_SIZE(blocks); i++)
		tlsf_free(arena, blocks[i]);
	return served(ARRAY_SIZE(blocks));
}

static int __init recipes_init(void)
{
	memset(bytes, 0x42, sizeof(bytes));
	if (WARN_ON(!receive()) || WARN_ON(!record_errors()) || WARN_ON(!share(SZ_64K)) ||
	    WARN_ON(!share(SZ_8M)) || WARN_ON(!control()))
		return -EUCLEAN;
	return 0;
}
module_init(recipes_init);

static void __exit recipes_exit(void)
{
}
module_exit(recipes_exit);

MODULE_DESCRIPTION("The recipes of the tlsf manual");
MODULE_LICENSE("GPL");
