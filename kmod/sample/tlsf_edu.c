// SPDX-License-Identifier: GPL-2.0
/*
 * A driver to copy from, for QEMU's "edu" device. It keeps a ring of messages of varying
 * length, which the device copies into its own memory and back. The hard interrupt, in which
 * PREEMPT_RT forbids dma_pool_alloc(), checks each copy and allocates the next message.
 */
#include <linux/completion.h>
#include <linux/dma-mapping.h>
#include <linux/interrupt.h>
#include <linux/module.h>
#include <linux/pci.h>
#include <linux/prandom.h>
#include <linux/random.h>
#include <linux/tlsf.h>

#define EDU_IRQ_STATUS	0x24
#define EDU_IRQ_ACK	0x64
#define EDU_DMA_FROM	0x80
#define EDU_DMA_TO	0x88
#define EDU_DMA_COUNT	0x90
#define EDU_DMA_COMMAND	0x98

#define EDU_DMA_RUN	BIT(0)
#define EDU_DMA_TO_RAM	BIT(1)
#define EDU_DMA_IRQ	BIT(2)

#define EDU_MEMORY	0x40000
#define EDU_DMA_BITS	28

#define MAX_LENGTH	4000
#define RING		8

struct buffer {
	u8 *bytes;
	dma_addr_t dma;
};

struct message {
	struct buffer out, back;
	u32 length;
};

struct edu {
	void __iomem *regs;
	struct tlsf_pool *pool;
	bool stopping;
	struct completion stopped;

	/* While the device runs, only the interrupt writes these. */
	struct rnd_state random;
	struct message ring[RING];
	bool returning;		/* the device has the message, and is copying it back */
	unsigned long copied, dropped, corrupt;
};

static struct message *current_message(struct edu *edu)
{
	return &edu->ring[edu->copied % RING];
}

static void free_message(struct edu *edu, const struct message *message)
{
	tlsf_dma_free(edu->pool, message->out.bytes);
	tlsf_dma_free(edu->pool, message->back.bytes);
}

/* Without memory for a new message, the old one stays, and goes round again. */
static int renew_message(struct edu *edu, struct message *message, gfp_t gfp)
{
	struct message new = { .length = 1 + prandom_u32_state(&edu->random) % MAX_LENGTH };

	new.out.bytes = tlsf_dma_alloc(edu->pool, new.length, gfp, &new.out.dma);
	new.back.bytes = tlsf_dma_alloc(edu->pool, new.length, gfp | __GFP_ZERO, &new.back.dma);
	if (!new.out.bytes || !new.back.bytes) {
		free_message(edu, &new);
		return -ENOMEM;
	}
	prandom_bytes_state(&edu->random, new.out.bytes, new.length);
	free_message(edu, message);
	*message = new;
	return 0;
}

static void start_copy(struct edu *edu)
{
	const struct message *message = current_message(edu);

	writel(edu->returning ? EDU_MEMORY : message->out.dma, edu->regs + EDU_DMA_FROM);
	writel(edu->returning ? message->back.dma : EDU_MEMORY, edu->regs + EDU_DMA_TO);
	writel(message->length, edu->regs + EDU_DMA_COUNT);
	writel(EDU_DMA_RUN | EDU_DMA_IRQ | (edu->returning ? EDU_DMA_TO_RAM : 0),
	       edu->regs + EDU_DMA_COMMAND);
}

static void finish_message(struct edu *edu, struct message *message)
{
	if (memcmp(message->out.bytes, message->back.bytes, message->length))
		WRITE_ONCE(edu->corrupt, edu->corrupt + 1);
	if (renew_message(edu, message, GFP_ATOMIC))
		WRITE_ONCE(edu->dropped, edu->dropped + 1);
	WRITE_ONCE(edu->copied, edu->copied + 1);
}

static irqreturn_t edu_interrupt(int irq, void *data)
{
	struct edu *edu = data;
	u32 status = readl(edu->regs + EDU_IRQ_STATUS);

	if (!status)
		return IRQ_NONE;
	writel(status, edu->regs + EDU_IRQ_ACK);
	if (edu->returning)
		finish_message(edu, current_message(edu));
	edu->returning = !edu->returning;
	if (READ_ONCE(edu->stopping))
		complete(&edu->stopped);
	else
		start_copy(edu);
	return IRQ_HANDLED;
}

static void free_ring(void *data)
{
	struct edu *edu = data;

	for (int i = 0; i < RING; i++)
		free_message(edu, &edu->ring[i]);
}

static int enable(struct pci_dev *pdev, struct edu *edu)
{
	int err = pcim_enable_device(pdev) ?:
		  dma_set_mask_and_coherent(&pdev->dev, DMA_BIT_MASK(EDU_DMA_BITS));

	if (err)
		return err;
	edu->regs = pcim_iomap(pdev, 0, 0);
	if (!edu->regs)
		return -ENOMEM;
	pci_set_master(pdev);
	return min(pci_alloc_irq_vectors(pdev, 1, 1, PCI_IRQ_MSI), 0);
}

static int start(struct pci_dev *pdev, struct edu *edu)
{
	int err = devm_add_action(&pdev->dev, free_ring, edu);

	for (int i = 0; i < RING && !err; i++)
		err = renew_message(edu, &edu->ring[i], GFP_KERNEL);
	if (!err)
		err = devm_request_irq(&pdev->dev, pci_irq_vector(pdev, 0), edu_interrupt,
				       IRQF_NO_THREAD, KBUILD_MODNAME, edu);
	if (!err)
		start_copy(edu);
	return err;
}

static int edu_probe(struct pci_dev *pdev, const struct pci_device_id *id)
{
	/* It has the device's name. The reserve is what a few interrupts allocate. */
	static const struct tlsf_pool_config config = {
		.granule = 64,
		.size = SZ_16K,
		.max_size = SZ_1M,
		.reserve = SZ_16K,
	};
	struct edu *edu = devm_kzalloc(&pdev->dev, sizeof(*edu), GFP_KERNEL);
	int err;

	if (!edu)
		return -ENOMEM;
	pci_set_drvdata(pdev, edu);
	init_completion(&edu->stopped);
	prandom_seed_state(&edu->random, get_random_u64());
	err = enable(pdev, edu);
	if (err)
		return err;
	edu->pool = devm_tlsf_dma_pool_create(&pdev->dev, &config);
	return IS_ERR(edu->pool) ? PTR_ERR(edu->pool) : start(pdev, edu);
}

/* A copy cannot be cancelled. Once it has ended, devres frees the interrupt, ring and pool. */
static void edu_remove(struct pci_dev *pdev)
{
	struct edu *edu = pci_get_drvdata(pdev);

	WRITE_ONCE(edu->stopping, true);
	wait_for_completion(&edu->stopped);
	pci_info(pdev, "%lu messages copied, %lu dropped, %lu corrupt\n", edu->copied, edu->dropped,
		 edu->corrupt);
}

static ssize_t copied_show(struct device *dev, struct device_attribute *attr, char *text)
{
	struct edu *edu = dev_get_drvdata(dev);

	return sysfs_emit(text, "%lu\n", READ_ONCE(edu->copied));
}
static DEVICE_ATTR_RO(copied);

static struct attribute *edu_attrs[] = { &dev_attr_copied.attr, NULL };
ATTRIBUTE_GROUPS(edu);

static const struct pci_device_id edu_ids[] = { { PCI_DEVICE(0x1234, 0x11e8) }, {} };
MODULE_DEVICE_TABLE(pci, edu_ids);

static struct pci_driver edu_driver = {
	.name = KBUILD_MODNAME,
	.id_table = edu_ids,
	.probe = edu_probe,
	.remove = edu_remove,
	.dev_groups = edu_groups,
};
module_pci_driver(edu_driver);

MODULE_DESCRIPTION("A sample PCI driver with a tlsf DMA pool, for QEMU's edu device");
MODULE_LICENSE("GPL");
