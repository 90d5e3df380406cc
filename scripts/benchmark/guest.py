# SPDX-License-Identifier: GPL-2.0
"""Runs tlsf_bench.ko in guests, booting each kind of guest once."""

import collections
import multiprocessing.pool

from .run import (BUILD, KERNEL_TRACES, KERNELS, LOADS, OTHER_LOADS, TOP, chosen, output,
                  parse_files, say)

Boot = collections.namedtuple("Boot", "command rounds prefix suffix", defaults=[""])
VM = (TOP / "scripts/vm", "--timeout", "1200")
# "reliable" keeps the kernel from changing to a coarser clock.
COUNTING = Boot((*VM, "--icount", "--append", "init_on_alloc=0 tsc=reliable"), 2, "")
CLEARING = Boot((*VM, "--icount", "--append", "init_on_alloc=1 tsc=reliable"), 1, "clearing-")
# As on a real machine, the arena has to keep some of its caching for other CPUs.
SPARE = {cpus: COUNTING._replace(command=(*COUNTING.command, "--spare-cpus", cpus - 1),
                                 suffix=f", {cpus} CPUs") for cpus in (2, 16)}
TWO_CPUS = Boot((*VM, "--cpus", "2", "--append", "init_on_alloc=0"), 5, "")
NATIVE = Boot((TOP / "scripts/bench-uml",), 200, "")

Section = collections.namedtuple("Section", "boot kernels files")
SECTIONS = {
    "speed": Section(COUNTING, KERNELS, "speed/tlsf speed/kmalloc"),
    "gen-pool": Section(COUNTING, ["6.12"], "speed/gen_pool"),
    "variants": Section(COUNTING, KERNELS, "speed/tight speed/growing speed/strict speed/kmalloc"),
    "cpus-2": Section(SPARE[2], ["6.12", "latest"],
                      "speed/tlsf speed/tight speed/kmalloc worst/tlsf"),
    "cpus-16": Section(SPARE[16], ["6.12", "latest"], "speed/tlsf speed/tight speed/kmalloc"),
    "clearing": Section(CLEARING, KERNELS, "speed/tlsf speed/kmalloc"),
    "native": Section(NATIVE, ["uml"], "speed/tlsf speed/kmalloc"),
    "latency": Section(COUNTING, ["6.12"], "latency/tlsf latency/strict latency/kmalloc"),
    "memory": Section(COUNTING, ["6.12"], "memory/tlsf"),
    "locks": Section(TWO_CPUS, ["6.12"], "locks/tlsf"),
    "scaling": Section(TWO_CPUS, ["6.12"], "scaling/tlsf scaling/strict scaling/kmalloc"),
    "calls": Section(COUNTING, ["6.12", "latest"], "calls/tlsf calls/kmalloc"),
    "worst": Section(COUNTING, KERNELS, "worst/tlsf worst/strict"),
    "irqs": Section(COUNTING, ["6.12", "latest-rt"], "irqs/tlsf"),
}


def plan(sections, options):
    """The files to read in each guest."""
    guests = collections.defaultdict(dict)
    for section in (SECTIONS[name] for name in SECTIONS if name in sections):
        for kernel in section.boot is not NATIVE and options.kernels or section.kernels:
            guests[kernel, section.boot].update(dict.fromkeys(section.files.split()))
    return guests


def run_guest(kernel, boot, files, options):
    loads = chosen(LOADS + OTHER_LOADS, options) or ["hot"]    # to the module, none means all
    traces = chosen(KERNEL_TRACES, options)
    # Only these benchmarks heed max_mib, and so need the memory.
    large = any(file.startswith(("calls/", "worst/", "irqs/")) for file in files)
    settings = [f"rounds={boot.rounds}", f"seed={options.seed}", f"max_mib={options.max_mib}",
                "loads=" + ",".join(loads)]
    command = [*boot.command]
    if boot is not NATIVE:
        command += ["--kernel", kernel, "--memory", 768 + large * options.max_mib * 3 // 2]
    for trace in traces:
        command += ["--file", BUILD / "packed" / trace]
    if traces:
        settings.append("traces=" + ",".join(f"/root/{trace}" for trace in traces))
    return parse_files(output(*command, "--", f"""set -e
        insmod tlsf_bench.ko {' '.join(settings)}
        echo "about:$(uname -r) -"
        for file in {' '.join(files)}; do
            cat /sys/kernel/debug/tlsf_bench/$file >/rows
            sed "s|^|{boot.prefix}$file:|" /rows >>/figures
        done
        rmmod tlsf_bench
        cat /figures"""))


def measure(figures, sections, options):
    """Counts do not depend on what else runs, so only those guests share the machine."""
    def run(guest):
        (kernel, boot), files = guest
        say(f"{' '.join(boot.prefix + file for file in files)} on {kernel}{boot.suffix}")
        return kernel + boot.suffix, run_guest(kernel, boot, files, options)

    for counts, jobs in (True, options.jobs), (False, 1):
        guests = [guest for guest in plan(sections, options).items()
                  if ("--icount" in guest[0][1].command) == counts]
        with multiprocessing.pool.ThreadPool(jobs) as pool:
            for kernel, files in pool.imap(run, guests):
                figures.setdefault(kernel, {}).update(files)
