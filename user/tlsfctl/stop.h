/* SPDX-License-Identifier: GPL-2.0 */
/* The signals that end a long command early. */
#ifndef TLSFCTL_STOP_H
#define TLSFCTL_STOP_H

#include <stdbool.h>

/* After this, a signal to end, or the passing of @seconds unless 0, only makes stopped() true. */
void stop_on_signal(unsigned int seconds);
bool stopped(void);

#endif /* TLSFCTL_STOP_H */
