# SPDX-License-Identifier: GPL-2.0
"""What the measuring and the reporting share.

Figures are nested dictionaries: figures[place][file][row][name], where a place
is "host" or a kernel, and a file is "BENCHMARK/SUBJECT" as in tlsf_bench.ko.
"""

import os
import pathlib
import re
import subprocess
import sys

TOP = pathlib.Path(__file__).resolve().parents[2]
BUILD = TOP / "build/bench"

KERNELS = ["6.1", "6.12", "6.12-rt", "latest", "latest-rt"]
KERNEL_TRACES = ["kernel-boot", "kernel-files"]
CHURN_LOADS = ["small", "wide", "large"]
TARGET_LOADS = ["hot", *CHURN_LOADS, "burst", *KERNEL_TRACES]
OTHER_LOADS = ["medium", "queue", "wave"]
ROOMY_LOADS = TARGET_LOADS + OTHER_LOADS
SHARED_LOADS = [*(f"{load}-{live}" for load in ("small", "wide", "large", "handoff", "burst")
                  for live in ("few", "many")), *KERNEL_TRACES]
CPUS = [1, 2, 4, 16]
RECORDED_TRACES = [*KERNEL_TRACES, "cc1", "jq", "python", "sqlite"]
TRACES = [*RECORDED_TRACES, "churn-small", "churn-wide", "packets", "aligned"]


def say(text):
    sys.stderr.write(f"bench: {text}\n")


def output(*command):
    """Descriptors stay open, since scripts/vm writes to the one that TLSF_PROGRESS_FD names."""
    return subprocess.run([str(word) for word in command], check=True, text=True, close_fds=False,
                          stdin=subprocess.DEVNULL, stdout=subprocess.PIPE).stdout


def stem(load):
    """The name that a load's forms with few and many blocks live share."""
    return re.sub("-(few|many)$", "", load)


def chosen(names, options):
    return [name for name in names if not options.loads or {name, stem(name)} & {*options.loads}]


def parse_values(text):
    return {name: float(value) for name, value in re.findall(r"(\S+)=(\S+)", text)}


def parse_files(text):
    """Lines of "FILE:ROW name=value...", as grep -H prints them."""
    files = {}
    for file, row, values in re.findall(r"^(\S+?):(\S+) (.*)$", text, re.MULTILINE):
        files.setdefault(file, {})[row] = parse_values(values)
    return files


def get(figures, *keys):
    """The figure, or None if it was not measured."""
    for key in keys:
        figures = (figures or {}).get(key)
    return figures


def merge(figures, more):
    """Row by row, so that a run of one load keeps the others."""
    for place, files in more.items():
        for file, rows in files.items():
            if isinstance(rows, dict) and file != "about":
                rows = {**figures.get(place, {}).get(file, {}), **rows}
            figures.setdefault(place, {})[file] = rows


def kernels(figures):
    return {name: files for name, files in figures.items()
            if name not in ("host", "machine", "uml")}


def note_load(figures, section):
    """Times, unlike counts, are spoilt by whatever else runs."""
    load = round(os.getloadavg()[0], 1)
    figures["machine"].setdefault("load", {})[section] = load
    if load > len(os.sched_getaffinity(0)):
        say(f"the load average is {load}, so times may be too high, and two threads' above all")


def describe_machine():
    return {
        "processor": re.search(r"model name\s*: (.*)", output("cat", "/proc/cpuinfo"))[1],
        "cores": output("nproc").strip(),
        "compiler": output("cc", "--version").splitlines()[0],
    }
