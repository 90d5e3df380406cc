# SPDX-License-Identifier: GPL-2.0
"""Counts the instructions of the netlink family and of tlsfctl."""

import pathlib
import random
import tempfile

from .guest import COUNTING
from .run import BUILD, output, parse_files, say

SECTIONS = ["control"]
TRACE_LINES = [10_000, 1_000_000]
LIVE = 1000


def churn(lines, seed):
    dice = random.Random(seed)
    for slot in range(LIVE):
        yield f"a {slot} 64\n"
    for _ in range((lines - LIVE) // 2):
        slot = dice.randrange(LIVE)
        yield f"f {slot}\na {slot} {int(2 ** dice.uniform(4, 10))}\n"


def run_guest(kernel, folder):
    script = "set -e; tlsf-bench-control >/rows\n"
    for command in ("replay", "fit"):
        for lines in TRACE_LINES:
            script += (f"tlsf-bench-control {command}/{lines} "
                       f"tlsfctl -j {command} {folder.name}/{lines} >>/rows\n")
    return parse_files(output(*COUNTING.command, "--kernel", kernel, "--file", folder,
                              "--with", BUILD / "tlsf-bench-control", "--",
                              script + "sed 's|^|control/tlsf:|' /rows"))


def measure(figures, sections, options):
    if "control" not in sections:
        return
    with tempfile.TemporaryDirectory() as name:
        folder = pathlib.Path(name)
        for lines in TRACE_LINES:
            (folder / str(lines)).write_text("".join(churn(lines, options.seed)))
        for kernel in options.kernels or ["6.12"]:
            say(f"control on {kernel}")
            figures.setdefault(kernel, {}).update(run_guest(kernel, folder))
