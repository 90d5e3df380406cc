/* SPDX-License-Identifier: GPL-2.0 */
/* The KUnit suites use this too. It lies here as this folder is built alone. */
#ifndef TLSF_TEST_AWAIT_H
#define TLSF_TEST_AWAIT_H

#include <linux/delay.h>

/*
 * Waits for background work, and is false if that hangs. The limit is a minute on an
 * idle host. It counts polls and not time, so it stretches as the guest slows down.
 */
#define arena_await(condition) ({						\
	bool __met;								\
										\
	for (int __polls = 3000; !(__met = (condition)) && __polls; __polls--)	\
		msleep(20);							\
	__met;									\
})

#endif /* TLSF_TEST_AWAIT_H */
