# SPDX-License-Identifier: GPL-2.0
"""Counts the instructions of the netlink family and of tlsfctl."""

import pathlib
import resource
import tempfile

from . import loads
from .guest import COUNTING
from .run import BUILD, TOP, output, parse_files, say

SECTIONS = ["control"]
TRACE_LINES = [10_000, 1_000_000]


def time_fit(trace):
    """Nanoseconds of the host's CPU: fit needs no kernel, and takes minutes in a counted guest."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    output(TOP / "build/tlsfctl", "-j", "fit", trace)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return 1e9 * (after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)


def run_guest(kernel, folder):
    script = "set -e; tlsf-bench-control >/rows\n"
    for lines in TRACE_LINES:
        script += (f"tlsf-bench-control replay/{lines} "
                   f"tlsfctl -j replay {folder.name}/{lines} >>/rows\n")
    return parse_files(output(*COUNTING.command, "--kernel", kernel, "--file", folder,
                              "--with", BUILD / "tlsf-bench-control", "--",
                              script + "sed 's|^|control/tlsf:|' /rows"))


def measure(figures, sections, options):
    if "control" not in sections:
        return
    with tempfile.TemporaryDirectory() as name:
        folder = pathlib.Path(name)
        for lines in TRACE_LINES:
            (folder / str(lines)).write_text(loads.trace("small-few", options.seed, lines // 2))
        fit = {f"fit, in ns/{lines}": {"time": time_fit(folder / str(lines))}
               for lines in TRACE_LINES}
        for kernel in options.kernels or ["6.12"]:
            say(f"control on {kernel}")
            figures.setdefault(kernel, {}).update(run_guest(kernel, folder))
            figures[kernel]["control/tlsf"].update(fit)
