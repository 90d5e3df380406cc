# SPDX-License-Identifier: GPL-2.0
"""Runs tlsf_bench.ko in guests, booting each kind of guest once."""

import collections
import multiprocessing.pool

from .run import (BUILD, CPUS, KERNEL_TRACES, KERNELS, LOADS, OTHER_LOADS, SHARED_LOADS, TOP,
                  chosen, merge, output, parse_files, say)

# A guest starts on one CPU, and brings more online until it has that many. Then it
# pauses for as many seconds, while the kernel's threads finish their work.
Boot = collections.namedtuple("Boot", "command rounds prefix cpus pause", defaults=["", 1, 0])
VM = (TOP / "scripts/vm", "--timeout", "3600")
# "reliable" keeps the kernel from changing to a coarser clock.
COUNTING = Boot((*VM, "--icount", "--append", "init_on_alloc=0 tsc=reliable"), 2)
CLEARING = Boot((*VM, "--icount", "--append", "init_on_alloc=1 tsc=reliable"), 1, "clearing-")
IN_TURN = Boot((*COUNTING.command, "--append", "nowatchdog sysctl.vm.stat_interval=3600"), 1,
               cpus=max(CPUS), pause=10)
AT_ONCE = Boot((*VM, "--cpus", "2", "--append", "init_on_alloc=0"), 3)
NATIVE = Boot((TOP / "scripts/bench-uml",), 200)

Section = collections.namedtuple("Section", "boot kernels files")
SECTIONS = {
    "matrix": Section(IN_TURN, ["6.12", "latest"], "matrix/growing matrix/fixed matrix/kmalloc"),
    "strict": Section(IN_TURN, ["6.12-rt", "latest", "latest-rt"],
                      "matrix/strict matrix/kmalloc matrix/nolock"),
    "scaling": Section(AT_ONCE, ["6.12"], "scaling/growing scaling/fixed scaling/kmalloc"),
    "speed": Section(COUNTING, KERNELS, "speed/tlsf speed/kmalloc"),
    "gen-pool": Section(COUNTING, ["6.12"], "speed/gen_pool"),
    "clearing": Section(CLEARING, KERNELS, "speed/tlsf speed/kmalloc"),
    "native": Section(NATIVE, ["uml"], "speed/tlsf speed/kmalloc"),
    "latency": Section(COUNTING, ["6.12"], "latency/tlsf latency/strict latency/kmalloc"),
    "memory": Section(COUNTING, ["6.12"], "memory/tlsf"),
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


def module_settings(boot, options):
    loads = [load for load in chosen(LOADS + OTHER_LOADS + SHARED_LOADS, options)
             if load not in KERNEL_TRACES]
    traces = [f"/root/{trace}" for trace in chosen(KERNEL_TRACES, options)]
    settings = {"rounds": [boot.rounds], "seed": [options.seed], "max_mib": [options.max_mib],
                "cpus": options.cpus, "traces": traces,
                "loads": loads or ["hot"]}    # to the module, none means all
    return " ".join(f"{name}={','.join(map(str, values))}"
                    for name, values in settings.items() if values)


def memory_mib(files, options):
    if any(file.startswith(("calls/", "worst/", "irqs/")) for file in files):
        return 768 + options.max_mib * 3 // 2
    return 2048


def run_guest(kernel, boot, files, options):
    """A kernel that lacks a baseline has no file for it."""
    # Each CPU adds a second to the boot, as the kernel calibrates its timer.
    spare = min(boot.cpus, max(options.cpus or CPUS)) - 1
    command = [*boot.command]
    if boot is not NATIVE:
        command += ["--kernel", kernel, "--spare-cpus", spare, "--memory", memory_mib(files, options)]
    for trace in chosen(KERNEL_TRACES, options):
        command += ["--file", BUILD / "packed" / trace]
    return parse_files(output(*command, "--", f"""set -e
        for cpu in $(seq {spare}); do
            echo 1 >/sys/devices/system/cpu/cpu$cpu/online
        done
        insmod tlsf_bench.ko {module_settings(boot, options)}
        sleep {boot.pause}
        echo "about:$(uname -r) -"
        cd /sys/kernel/debug/tlsf_bench
        for file in {' '.join(files)}; do
            [ -e $file ] || continue
            cat $file >/rows
            sed "s|^|{boot.prefix}$file:|" /rows >>/figures
        done
        cd /
        rmmod tlsf_bench
        cat /figures"""))


def measure(figures, sections, options):
    """Counts do not depend on what else runs, so only those guests share the machine."""
    def run(guest):
        (kernel, boot), files = guest
        say(f"{' '.join(boot.prefix + file for file in files)} on {kernel}")
        return kernel, run_guest(kernel, boot, files, options)

    for counts, jobs in (True, options.jobs), (False, 1):
        guests = [guest for guest in plan(sections, options).items()
                  if ("--icount" in guest[0][1].command) == counts]
        with multiprocessing.pool.ThreadPool(jobs) as pool:
            for kernel, files in pool.imap(run, guests):
                merge(figures, {kernel: files})
