# SPDX-License-Identifier: GPL-2.0
"""Runs tlsf_bench.ko in guests, booting each kind of guest once."""

import collections
import multiprocessing.pool

from .run import (BUILD, CPUS, KERNEL_TRACES, KERNELS, LOADS, OTHER_LOADS, SHARED_LOADS, TOP,
                  chosen, merge, output, parse_files, say)

# A guest starts on one CPU and brings more online until it has @cpus. With several,
# it then pauses while the kernel's threads finish their work.
Boot = collections.namedtuple("Boot", "command rounds prefix cpus settings", defaults=["", 1, ""])
VM = (TOP / "scripts/vm", "--timeout", "3600")
# "reliable" keeps the kernel from changing to a coarser clock.
COUNTING = Boot((*VM, "--icount", "--append", "init_on_alloc=0 tsc=reliable"), 2)
CLEARING = Boot((*VM, "--icount", "--append", "init_on_alloc=1 tsc=reliable"), 1, "clearing-")
IN_TURN = Boot((*COUNTING.command, "--append", "nowatchdog sysctl.vm.stat_interval=3600"), 1,
               cpus=max(CPUS))
FOUR_IN_TURN = IN_TURN._replace(prefix="four-", cpus=4)
AT_ONCE = Boot((*VM, "--cpus", "2", "--append", "init_on_alloc=0"), 3)
MANY_POSSIBLE = Boot((*AT_ONCE.command, "--spare-cpus", 62), 1, "possible-",
                     settings="loads=small-few cpus=2")
NATIVE = Boot((TOP / "scripts/bench-uml",), 200)

Section = collections.namedtuple("Section", "boot kernels files")
SECTIONS = {
    "matrix": Section(IN_TURN, ["6.12", "latest"], "matrix/growing matrix/fixed matrix/kmalloc"),
    "strict": Section(FOUR_IN_TURN, ["6.12-rt", "latest", "latest-rt"],
                      "matrix/strict matrix/kmalloc matrix/nolock"),
    "metadata": Section(MANY_POSSIBLE, ["6.12"], "matrix/growing"),
    "scaling": Section(AT_ONCE, ["6.12"], "scaling/growing scaling/fixed scaling/kmalloc"),
    "speed": Section(COUNTING, KERNELS, "speed/tlsf speed/kmalloc"),
    "gen-pool": Section(COUNTING, ["6.12"], "speed/gen_pool"),
    "clearing": Section(CLEARING, ["6.12", "latest"], "speed/tlsf speed/kmalloc"),
    "native": Section(NATIVE, ["uml"], "speed/tlsf speed/kmalloc"),
    "latency": Section(COUNTING, ["6.12"], "latency/tlsf latency/strict latency/kmalloc"),
    "memory": Section(COUNTING, ["6.12"], "memory/tlsf"),
    "calls": Section(COUNTING, ["6.12", "latest"], "calls/tlsf calls/kmalloc"),
    "worst": Section(COUNTING, KERNELS, "worst/tlsf worst/strict"),
    "worst-shared": Section(FOUR_IN_TURN, ["6.12-rt", "latest"], "worst-shared/tlsf"),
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
    lists = {"cpus": options.cpus, "traces": traces,
             "loads": loads or ["hot"]}    # to the module, none means all
    return f"rounds={boot.rounds} seed={options.seed} " + (boot.settings or " ".join(
        f"{name}={','.join(map(str, values))}" for name, values in lists.items() if values))


def max_mib(kernel, file, options):
    """Ten million blocks take long to make, and one kernel shows that a bound holds for them."""
    if file.startswith("calls/") or file.startswith(("worst/", "irqs/")) and kernel == "6.12":
        return options.max_mib
    return min(options.max_mib, 256 if file.startswith(("worst", "irqs/")) else 800)


def run_guest(kernel, boot, files, options):
    spare = min(boot.cpus, max(options.cpus or CPUS)) - 1
    limits = {file: max_mib(kernel, file, options) for file in files}
    command = [*boot.command]
    if boot is not NATIVE:
        command += ["--kernel", kernel, "--memory", 768 + max(limits.values()) * 3 // 2]
    if spare:
        command += ["--spare-cpus", spare]
    for trace in chosen(KERNEL_TRACES, options):
        command += ["--file", BUILD / "packed" / trace]
    return parse_files(output(*command, "--", f"""set -e
        run() {{
            file=/sys/kernel/debug/tlsf_bench/$1
            [ -e $file ] || [ $1 != matrix/nolock ] || return 0
            echo $2 >/sys/module/tlsf_bench/parameters/max_mib
            cat $file >/rows
            sed "s|^|{boot.prefix}$1:|" /rows >>/figures
        }}
        for cpu in $(seq {spare}); do
            echo 1 >/sys/devices/system/cpu/cpu$cpu/online
        done
        insmod tlsf_bench.ko {module_settings(boot, options)}
        sleep {10 * (boot.cpus > 1)}
        echo "about:$(uname -r) -"
        {'; '.join(f'run {file} {limit}' for file, limit in limits.items())}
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
