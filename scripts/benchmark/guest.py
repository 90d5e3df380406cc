# SPDX-License-Identifier: GPL-2.0
"""Runs tlsf_bench.ko in guests, booting each kind of guest once."""

import collections
import multiprocessing.pool

from .run import (BUILD, CHURN_LOADS, CPUS, KERNEL_TRACES, KERNELS, ROOMY_LOADS, SHARED_LOADS, TOP,
                  chosen, merge, output, parse_files, say)

Boot = collections.namedtuple("Boot", "command rounds")
VM = (TOP / "scripts/vm", "--timeout", "3600")
# "reliable" keeps the kernel from changing to a coarser clock. The rest lets idle CPUs sleep.
ICOUNT = (*VM, "--icount", "--append", "tsc=reliable nowatchdog sysctl.vm.stat_interval=3600")
COUNTING = Boot((*ICOUNT, "--append", "init_on_alloc=0", "--spare-cpus", max(CPUS) - 1), 2)
CLEARING = Boot((*ICOUNT, "--append", "init_on_alloc=1"), 1)
AT_ONCE = Boot((*VM, "--append", "init_on_alloc=0", "--cpus", 2, "--spare-cpus", 62), 5)
NATIVE = Boot((TOP / "scripts/bench-uml",), 200)

# A section's figures are filed under @prefix and the file's name. It has @cpus online.
Section = collections.namedtuple("Section", "boot kernels files loads cpus prefix",
                                 defaults=[None, 1, ""])
SECTIONS = {
    "matrix": Section(COUNTING, ["6.12", "latest"], "matrix/growing matrix/fixed matrix/kmalloc",
                      SHARED_LOADS, max(CPUS)),
    "strict": Section(COUNTING, ["6.12-rt", "latest", "latest-rt"],
                      "matrix/strict matrix/growing matrix/kmalloc matrix/nolock", SHARED_LOADS, 4,
                      "four-"),
    "scaling": Section(AT_ONCE, ["6.12"], "scaling/growing scaling/fixed scaling/kmalloc",
                       SHARED_LOADS, 2),
    "metadata": Section(AT_ONCE, ["6.12"], "matrix/growing", ["handoff-few"], 2, "possible-"),
    "speed": Section(COUNTING, KERNELS, "speed/tlsf speed/kmalloc", ROOMY_LOADS),
    "clearing": Section(CLEARING, ["6.12", "latest"], "speed/tlsf speed/kmalloc", ROOMY_LOADS,
                        prefix="clearing-"),
    "native": Section(NATIVE, ["uml"], "speed/growing speed/fixed speed/tlsf speed/kmalloc",
                      [*dict.fromkeys(ROOMY_LOADS + SHARED_LOADS)]),
    "latency": Section(COUNTING, ["6.12"], "latency/fixed latency/strict latency/kmalloc",
                       CHURN_LOADS + KERNEL_TRACES),
    "memory": Section(COUNTING, ["6.12"], "memory/tlsf", ROOMY_LOADS),
    "calls": Section(COUNTING, ["6.12", "latest"], "calls/tlsf calls/kmalloc"),
    "worst": Section(COUNTING, KERNELS, "worst/tlsf worst/strict"),
    "worst-shared": Section(COUNTING, ["6.12-rt", "latest"], "worst-shared/tlsf", None, 4, "four-"),
    "irqs": Section(COUNTING, ["6.12", "latest-rt"], "irqs/tlsf"),
}
USUAL_MIB = 800


def max_mib(kernel, name, options):
    """Ten million blocks take long to make, and one kernel shows that a bound holds for them."""
    if name == "calls" or name in ("worst", "irqs") and kernel == "6.12":
        return options.max_mib
    return min(options.max_mib, USUAL_MIB)


def plan(names, options):
    """The sections of each guest, by the CPUs that they need online.

    A guest's memory changes what kmalloc costs, so the sections that need more have their own.
    """
    guests = collections.defaultdict(list)
    for name, section in sorted(SECTIONS.items(), key=lambda item: item[1].cpus):
        if name not in names or section.loads and not chosen(section.loads, options):
            continue
        for kernel in section.boot is not NATIVE and options.kernels or section.kernels:
            guests[kernel, section.boot, max_mib(kernel, name, options)].append(section)
    return guests


def module_settings(section, mib, options):
    loads = chosen(section.loads or [], options)
    lists = {"cpus": options.cpus, "loads": [load for load in loads if load not in KERNEL_TRACES],
             "traces": [f"/root/{load}" for load in loads if load in KERNEL_TRACES]}
    return f"rounds={section.boot.rounds} seed={options.seed} max_mib={mib} " + " ".join(
        f"{name}={','.join(map(str, values))}" for name, values in lists.items() if values)


def section_script(section, mib, options):
    """The pause lets the threads of the CPUs that have come online finish their work."""
    cpus = min(section.cpus, max(options.cpus or CPUS))
    return f"""
        for cpu in $(seq {cpus - 1}); do
            echo 1 >/sys/devices/system/cpu/cpu$cpu/online
        done
        insmod tlsf_bench.ko {module_settings(section, mib, options)}
        sleep {10 if section.boot is COUNTING else 0}
        for file in {section.files}; do
            path=/sys/kernel/debug/tlsf_bench/$file
            [ -e $path ] || [ $file != matrix/nolock ] || continue
            cat $path >/rows
            sed "s|^|{section.prefix}$file:|" /rows >>/figures
        done
        rmmod tlsf_bench"""


def run_guest(kernel, boot, mib, sections, options):
    command = [*boot.command]
    if boot is not NATIVE:
        command += ["--kernel", kernel, "--memory", 768 + mib * 3 // 2]
    for trace in KERNEL_TRACES:
        command += ["--file", BUILD / "packed" / trace]
    return parse_files(output(*command, "--", f"""set -e
        {"".join(section_script(section, mib, options) for section in sections)}
        echo "about:$(uname -r) -"
        cat /figures"""))


def measure(figures, sections, options):
    """Counts do not depend on what else runs, so only those guests share the machine."""
    def run(guest):
        (kernel, boot, mib), parts = guest
        say(f"{' '.join(name for name in SECTIONS if SECTIONS[name] in parts)} on {kernel}")
        return kernel, run_guest(kernel, boot, mib, parts, options)

    for counts, jobs in (True, options.jobs), (False, 1):
        guests = [guest for guest in plan(sections, options).items()
                  if ("--icount" in guest[0][1].command) == counts]
        with multiprocessing.pool.ThreadPool(jobs) as pool:
            for kernel, files in pool.imap(run, guests):
                merge(figures, {kernel: files})
