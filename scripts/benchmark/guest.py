# SPDX-License-Identifier: GPL-2.0
"""Runs tlsf_bench.ko in guests, booting each kind of guest once."""

import collections
import multiprocessing.pool

from .run import (BUILD, CHURN_LOADS, CPUS, KERNEL_TRACES, KERNELS, ROOMY_LOADS, SHARED_LOADS, TOP,
                  chosen, merge, note_load, output, parse_files, say)

Boot = collections.namedtuple("Boot", "command rounds")
VM = (TOP / "scripts/vm", "--timeout", "3600")
# "reliable" keeps the kernel from changing to a coarser clock. The rest lets idle CPUs sleep.
ICOUNT = (*VM, "--icount", "--append", "tsc=reliable nowatchdog sysctl.vm.stat_interval=3600")
COUNTING = Boot((*ICOUNT, "--append", "init_on_alloc=0"), 2)
CLEARING = Boot((*ICOUNT, "--append", "init_on_alloc=1"), 1)
AT_ONCE = Boot((*VM, "--append", "init_on_alloc=0", "--cpus", 2, "--spare-cpus", 62), 5)
NATIVE = Boot((TOP / "scripts/bench-uml",), 200)

# A section's figures are filed under @prefix and the file's name. @cpus take turns in it.
Section = collections.namedtuple("Section", "boot kernels files loads cpus prefix",
                                 defaults=[None, 1, ""])
SECTIONS = {
    "matrix": Section(COUNTING, ["6.12", "latest"], "matrix/growing matrix/fixed matrix/kmalloc",
                      SHARED_LOADS, max(CPUS)),
    "strict": Section(COUNTING, ["6.12-rt", "latest", "latest-rt"],
                      "matrix/strict matrix/growing matrix/kmalloc matrix/nolock", SHARED_LOADS, 4,
                      "four-"),
    "scaling": Section(AT_ONCE, ["6.12"], "scaling/growing scaling/fixed scaling/kmalloc",
                       SHARED_LOADS),
    "metadata": Section(AT_ONCE, ["6.12"], "matrix/growing", ["handoff-few"], prefix="possible-"),
    "speed": Section(COUNTING, KERNELS, "speed/tlsf speed/kmalloc", ROOMY_LOADS),
    "clearing": Section(CLEARING, ["6.12", "latest"], "speed/tlsf speed/kmalloc", ROOMY_LOADS,
                        prefix="clearing-"),
    "matrix-clearing": Section(CLEARING, ["6.12", "latest"],
                               "matrix/growing matrix/fixed matrix/kmalloc", SHARED_LOADS,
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
    "pools": Section(COUNTING, ["6.12"], "pools/tlsf pools-dma/tlsf pools-worst/tlsf"),
    "pools-rt": Section(COUNTING, ["6.12-rt"], "pools-dma/tlsf"),
    "pools-clearing": Section(CLEARING, ["6.12"], "pools-dma/tlsf", prefix="clearing-"),
}
Guest = collections.namedtuple("Guest", "kernel boot cpus mib")
USUAL_MIB = 800


def max_mib(kernel, name, options):
    """Ten million blocks take long to make, and one kernel shows that a bound holds for them."""
    if name == "calls" or name in ("worst", "irqs") and kernel == "6.12":
        return options.max_mib
    return min(options.max_mib, USUAL_MIB)


def plan(names, options):
    """The sections of each guest. Each CPU slows the emulator, even while it is offline."""
    guests = collections.defaultdict(list)
    for name, section in SECTIONS.items():
        if name not in names or section.loads and not chosen(section.loads, options):
            continue
        cpus = min(section.cpus, max(options.cpus or CPUS))
        for kernel in section.boot is not NATIVE and options.kernels or section.kernels:
            guests[Guest(kernel, section.boot, cpus, max_mib(kernel, name, options))].append(name)
    return guests


def module_settings(section, mib, options):
    loads = chosen(section.loads or [], options)
    lists = {"cpus": options.cpus, "loads": [load for load in loads if load not in KERNEL_TRACES],
             "traces": [f"/root/{load}" for load in loads if load in KERNEL_TRACES]}
    return f"rounds={section.boot.rounds} seed={options.seed} max_mib={mib} " + " ".join(
        f"{name}={','.join(map(str, values))}" for name, values in lists.items() if values)


def section_script(section, mib, options):
    return f"""
        insmod tlsf_bench.ko {module_settings(section, mib, options)}
        for file in {section.files}; do
            path=/sys/kernel/debug/tlsf_bench/$file
            [ -e $path ] || [ $file != matrix/nolock ] || continue
            cat $path >/rows
            sed "s|^|{section.prefix}$file:|" /rows >>/figures
        done
        rmmod tlsf_bench"""


def run_guest(guest, names, options):
    """A counted guest first pauses, while the kernel's threads finish their work."""
    say(f"{' '.join(names)} on {guest.kernel}")
    command = [*guest.boot.command]
    if guest.boot is not NATIVE:
        command += ["--kernel", guest.kernel, "--memory", 768 + guest.mib * 3 // 2]
    if guest.cpus > 1:
        command += ["--spare-cpus", guest.cpus - 1]
    for trace in KERNEL_TRACES:
        command += ["--file", BUILD / "packed" / trace]
    return {guest.kernel: parse_files(output(*command, "--", f"""set -e
        for cpu in $(seq {guest.cpus - 1}); do
            echo 1 >/sys/devices/system/cpu/cpu$cpu/online
        done
        sleep {10 * ("--icount" in command)}
        {"".join(section_script(SECTIONS[name], guest.mib, options) for name in names)}
        echo "about:$(uname -r) -"
        cat /figures"""))}


def measure(figures, sections, options):
    """Counts do not depend on what else runs, so only those guests share the machine."""
    def run(item):
        guest, names = item
        if "--icount" not in guest.boot.command:
            note_load(figures, names[0])
        return run_guest(guest, names, options)

    for counts, jobs in (True, options.jobs), (False, 1):
        guests = [item for item in plan(sections, options).items()
                  if ("--icount" in item[0].boot.command) == counts]
        with multiprocessing.pool.ThreadPool(jobs) as pool:
            for files in pool.imap(run, guests):
                merge(figures, files)
