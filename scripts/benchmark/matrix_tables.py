# SPDX-License-Identifier: GPL-2.0
"""The targets for arenas as they are deployed: small or growing, and shared among CPUs."""

from .run import CPUS, SHARED_LOADS, get, kernels
from .table import FAILED, Table, at_most, mean, number, ratio, speed_up

ARENAS = ["growing", "fixed"]
STRICT = ["strict", "kmalloc", "nolock", "growing"]
MEAN_TARGETS = {"6.12": 3, "latest": 2.5}
TWO_CPUS = 1.7
KIB = 1024


def cells(figures, benchmark, subjects):
    """(kernel, load, CPUs, {subject: its values}) for each cell that the first subject has."""
    for kernel, files in kernels(figures).items():
        for load in SHARED_LOADS:
            for cpus in CPUS:
                found = {subject: get(files, f"{benchmark}/{subject}", f"{load}/{cpus}") or {}
                         for subject in subjects}
                if found[subjects[0]]:
                    yield kernel, load, cpus, found


def cost(values):
    """Of a pair of calls, with the kernel threads' work and without the harness."""
    if "time" not in (values or {}):
        return None
    return (values["time"] + values["background"] - values["harness"]) * 2 / values["calls"]


def lead(values, baseline, target):
    return FAILED if values.get("failed") else speed_up(cost(baseline), cost(values), target)


def leads(files, loads=SHARED_LOADS, arenas=ARENAS, counts=CPUS, baseline="kmalloc",
          benchmark="matrix"):
    """The speed-up in each of these cells."""
    return [ratio(cost(get(files, f"{benchmark}/{baseline}", f"{load}/{cpus}")),
                  cost(get(files, f"{benchmark}/{arena}", f"{load}/{cpus}")))
            for load in loads for arena in arenas for cpus in counts]


def lock_rate(values):
    return ratio(values.get("locks"), values.get("calls", 0) / 1000)


def speed(figures):
    def columns(load, values, baseline):
        return [number(cost(values)),
                number(ratio(values.get("background"), values.get("calls", 0) / 2)),
                lead(values, baseline, 1.5),
                at_most(lock_rate(values), None if load.startswith("large") else 40)]

    return Table("matrix", "Instructions per alloc and free pair; the kernel threads' part of "
                 "them; and locks per 1,000 calls. Targets: 1.5x kmalloc; 40 locks, for blocks of "
                 "up to 8 KiB",
                 ["kernel", "load", "CPUs", "kmalloc",
                  *(header for arena in ARENAS for header in (arena, "threads", "lead", "locks"))],
                 [[kernel, load, str(cpus), number(cost(found["kmalloc"])),
                   *(cell for arena in ARENAS
                     for cell in columns(load, found[arena], found["kmalloc"]))]
                  for kernel, load, cpus, found in cells(figures, "matrix", [*ARENAS, "kmalloc"])],
                 labels=3)


def means(figures):
    return Table("matrix-means", "Geometric mean of the leads over kmalloc, by CPUs. Targets: 3x "
                 "on 6.12 and 2.5x on the latest", ["kernel", *map(str, CPUS), "all"],
                 [[kernel, *(speed_up(mean(leads(files, counts=counts)), 1, MEAN_TARGETS.get(kernel))
                             for counts in [*([cpus] for cpus in CPUS), CPUS])]
                  for kernel, files in kernels(figures).items()])


def clearing(figures):
    return Table("matrix-clearing", "The same pairs and leads with init_on_alloc=1, on one CPU",
                 ["kernel", "load", "kmalloc",
                  *(header for arena in ARENAS for header in (arena, "lead"))],
                 [[kernel, load, number(cost(found["kmalloc"])),
                   *(cell for arena in ARENAS for cell in (
                       number(cost(found[arena])), lead(found[arena], found["kmalloc"], None)))]
                  for kernel, load, _, found in cells(figures, "clearing-matrix",
                                                      [*ARENAS, "kmalloc"])], labels=2)


def memory(figures):
    def row(kernel, load, cpus, found):
        live = found["growing"]["live"] / KIB
        return [kernel, load, str(cpus), number(live),
                number(ratio(found["kmalloc"].get("footprint"), KIB)),
                at_most(found["growing"]["footprint"] / KIB, 4 * live + 256 * cpus),
                *(at_most(ratio(found[arena].get("cached"), found[arena].get("ceiling", 0) / 100),
                          100 / 16, 1) for arena in ARENAS)]

    return Table("matrix-memory", "Peak KiB, and the most that caches held as a percentage of the "
                 "ceiling or size. Targets: a growing arena within 4x the live bytes plus 256 KiB "
                 "a CPU; caches within 6.25%",
                 ["kernel", "load", "CPUs", "live", "kmalloc", "growing",
                  *(f"cached, {arena}" for arena in ARENAS)],
                 [row(*cell) for cell in cells(figures, "matrix", [*ARENAS, "kmalloc"])], labels=3)


def strict(figures):
    def row(kernel, load, cpus, found):
        # kmalloc_nolock() serves no block of that load.
        nolock = None if load.startswith("large") else found["nolock"]
        return [kernel, load, str(cpus), number(cost(found["strict"])),
                number(cost(found["kmalloc"])),
                lead(found["strict"], found["kmalloc"], kernel.endswith("-rt") and 1),
                number(cost(nolock)), nolock and lead(found["strict"], nolock, 1),
                number(cost(found["growing"])), lead(found["growing"], found["kmalloc"], None)]

    return Table("strict", "A strict arena: instructions per pair. Targets: ahead of kmalloc on "
                 "PREEMPT_RT, and of kmalloc_nolock",
                 ["kernel", "load", "CPUs", "strict", "kmalloc", "lead", "kmalloc_nolock", "lead",
                  "growing, cached", "lead"],
                 [row(*cell) for cell in cells(figures, "four-matrix", STRICT)], labels=3)


def metadata(figures):
    return Table("metadata", "KiB of metadata in an arena that two CPUs use, of 64 possible. "
                 "Target: 24", ["kernel", "metadata"],
                 [[kernel, at_most(ratio(found["growing"].get("metadata"), KIB), 24, 1)]
                  for kernel, _, cpus, found in cells(figures, "possible-matrix", ["growing"])
                  if cpus == 2])


def gain(files, file, load):
    """The throughput of two CPUs over that of one."""
    return ratio(*(get(files, file, f"{load}/{cpus}", "rate") for cpus in (2, 1)))


def judge_gain(files, file, load, judged):
    if any(get(files, file, f"{load}/{cpus}", "failed") for cpus in (1, 2)):
        return FAILED
    return speed_up(gain(files, file, load), 1, judged and TWO_CPUS)


def scaling(figures):
    subjects = [*ARENAS, "kmalloc"]
    return Table("scaling", "Throughput of two emulated CPUs at once over that of one. "
                 f"Target: {TWO_CPUS}x",
                 ["kernel", "load", *subjects],
                 [[kernel, load, *(judge_gain(files, f"scaling/{subject}", load, subject in ARENAS)
                                   for subject in subjects)]
                  for kernel, files in kernels(figures).items() for load in SHARED_LOADS], labels=2)


def tables(figures):
    return [table(figures) for table in (speed, means, clearing, memory, metadata, strict,
                                         scaling)]
