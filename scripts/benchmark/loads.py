# SPDX-License-Identifier: GPL-2.0
"""Random loads as lines of trace, for the programs that run outside tlsf_bench.ko."""

import random

from .run import stem

PAIRS = 20_480


def churn(size, live, pairs, dice):
    yield from (f"a {slot} {size()}\n" for slot in range(live))
    for slot in dice.choices(range(live), k=pairs - live):
        yield f"f {slot}\na {slot} {size()}\n"
    yield from (f"f {slot}\n" for slot in range(live))


def bursts(size, live, pairs, dice):
    for _ in range(pairs // live):
        yield from (f"a {slot} {size()}\n" for slot in range(live))
        yield from (f"f {slot}\n" for slot in range(live))


# As in kmod/bench/load.c: the order, the least and most bytes, and few and many blocks.
RECIPES = {
    "small": (churn, 16, 1024, 256, 4096),
    "wide": (churn, 16, 8192, 256, 4096),
    "large": (churn, 8192, 262144, 16, 256),
    "handoff": (bursts, 64, 2048, 64, 1024),
    "burst": (bursts, 128, 128, 256, 10240),
}


def trace(load, seed, pairs=PAIRS):
    order, least, most, few, many = RECIPES[stem(load)]
    dice = random.Random(seed)
    return "".join(order(lambda: int(least * (most / least) ** dice.random()),
                         few if load.endswith("-few") else many, pairs, dice))
