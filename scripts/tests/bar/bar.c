// SPDX-License-Identifier: GPL-2.0
/*
 * A driver for QEMU's ivshmem device, with a pool called "bar" over its memory. Writing the
 * name of an action to the device's file "run" does that, and fails if something is not so.
 */
#include <linux/module.h>
#include <linux/pci.h>
#include <linux/prandom.h>
#include <linux/tlsf.h>

#include "recipes.h"	/* the code of Documentation/pools.rst */

#define BAR	2
#define GRANULE	256
#define SLOTS	100

static unsigned long size;
module_param(size, ulong, 0444);
MODULE_PARM_DESC(size, "Bytes of the BAR for the pool; 0 for all");

static unsigned long used;
module_param(used, ulong, 0444);
MODULE_PARM_DESC(used, "Bytes in the ranges that the driver holds");

static void __iomem *memory;
static struct tlsf_pool *pool;
static struct tlsf_range ranges[SLOTS];

static u32 word_at(size_t offset)
{
	return (offset + 1) * 0x9e3779b9;
}

static bool compare(struct pci_dev *pdev)
{
	for (size_t at = 0; at < pci_resource_len(pdev, BAR); at += sizeof(u32)) {
		if (readl(memory + at) != word_at(at))
			return false;
	}
	return true;
}

static void release(struct tlsf_range *range)
{
	if (range->size)
		tlsf_pool_free(pool, range->start);
	used -= range->size;
	range->size = 0;
}

/* The same calls each time. It ends with most slots in use. */
static noinline bool churn(struct pci_dev *pdev)
{
	struct rnd_state random;

	prandom_seed_state(&random, 1);
	for (int i = 0; i < 2000; i++) {
		u32 bits = prandom_u32_state(&random);
		struct tlsf_range *range = &ranges[bits % SLOTS];

		release(range);
		if (tlsf_pool_alloc(pool, 1 + (bits >> 16) % 3000, i % 16 ? 0 : SZ_4K, GFP_ATOMIC,
				    range))
			return false;
		used += range->size;
		if (range->dma - pci_bus_address(pdev, BAR) != range->start - (__force long)memory)
			return false;
	}
	return true;
}

static bool empty(struct pci_dev *pdev)
{
	for (int i = 0; i < SLOTS; i++)
		release(&ranges[i]);
	return true;
}

static bool blunder(struct pci_dev *pdev)
{
	struct tlsf_range range;

	tlsf_pool_free(pool, (__force unsigned long)memory + 1);
	return tlsf_pool_alloc(pool, SZ_8M, 0, GFP_ATOMIC, &range) == -ENOMEM;
}

static bool follow_recipes(struct pci_dev *pdev)
{
	struct tlsf_pool *commands = create_command_pool(&pdev->dev);
	struct tlsf_pool *pages = create_page_pool(&pdev->dev);
	struct tlsf_range range;
	unsigned int count = 0;
	dma_addr_t dma;
	char *command;

	if (IS_ERR(commands) || IS_ERR(pages))
		return false;
	command = new_command(commands, "hello", 6, &dma);
	if (!command || strcmp(command, "hello") ||
	    dma != tlsf_pool_to_dma(commands, (long)command))
		return false;
	tlsf_dma_free(commands, command);
	for (; !tlsf_pool_alloc(pages, SZ_4K, 0, GFP_ATOMIC, &range); count++)
		memset((void *)range.start, 0xff, range.size);
	count *= !tlsf_pool_verify(pages);
	tlsf_pool_reset(pages);
	return count == 64;
}

static const struct action {
	const char *name;
	bool (*run)(struct pci_dev *pdev);
} actions[] = {
	{ "compare", compare },
	{ "churn", churn },
	{ "empty", empty },
	{ "blunder", blunder },
	{ "recipes", follow_recipes },
};

static ssize_t run_store(struct device *dev, struct device_attribute *attr, const char *text,
			 size_t length)
{
	for (int i = 0; i < ARRAY_SIZE(actions); i++) {
		if (sysfs_streq(text, actions[i].name))
			return actions[i].run(to_pci_dev(dev)) ? length : -EIO;
	}
	return -EINVAL;
}
static DEVICE_ATTR_WO(run);

static struct attribute *bar_attrs[] = { &dev_attr_run.attr, NULL };
ATTRIBUTE_GROUPS(bar);

static int bar_probe(struct pci_dev *pdev, const struct pci_device_id *id)
{
	static const struct tlsf_pool_config config = { .name = "bar", .granule = GRANULE };
	int err = pcim_enable_device(pdev);

	if (err)
		return err;
	memory = pcim_iomap(pdev, BAR, 0);
	if (!memory)
		return -ENOMEM;
	for (size_t at = 0; at < pci_resource_len(pdev, BAR); at += sizeof(u32))
		writel(word_at(at), memory + at);
	pool = devm_tlsf_pool_create(&pdev->dev, &config);
	if (IS_ERR(pool))
		return PTR_ERR(pool);
	return tlsf_pool_add(pool, (__force unsigned long)memory, pci_bus_address(pdev, BAR),
			     size ?: pci_resource_len(pdev, BAR));
}

static void bar_remove(struct pci_dev *pdev)
{
	empty(pdev);
	if (tlsf_pool_remove(pool, (__force unsigned long)memory) || !compare(pdev))
		pci_WARN(pdev, true, "the BAR has not come back as it was\n");
}

static const struct pci_device_id bar_ids[] = { { PCI_DEVICE(0x1af4, 0x1110) }, {} };

static struct pci_driver bar_driver = {
	.name = KBUILD_MODNAME,
	.id_table = bar_ids,
	.probe = bar_probe,
	.remove = bar_remove,
	.dev_groups = bar_groups,
};
module_pci_driver(bar_driver);

MODULE_DESCRIPTION("A tlsf pool over a PCI BAR, for tests");
MODULE_LICENSE("GPL");
