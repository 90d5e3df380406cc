# SPDX-License-Identifier: GPL-2.0
"""The targets in the kernel."""

from .matrix_tables import ARENAS, MEAN_TARGETS
from .run import CHURN_LOADS, OTHER_LOADS, SHARED_LOADS, TARGET_LOADS, get, kernels
from .table import FAILED, Check, Table, at_most, mean, number, ratio, speed_up

MEAN = "geometric mean"
SCALES = ["64 KiB, 10 blocks", "64 MiB, 100,000", "4 GiB, 10 million"]
CALLS = ["alloc", "free", "aligned", "realloc", "failed", "other"]
COLUMNS = [*CALLS, "samples", "dropped"]
BOUNDS = [("default", "worst/tlsf", CALLS, 1000),
          ("default, on 4 CPUs", "four-worst-shared/tlsf", CALLS, 1000),
          ("strict", "worst/strict", CALLS, 600),
          ("strict, plain", "worst/strict", CALLS[:2], 300)]


def rows_of(figures, file):
    """(kernel, its files, row, the row's values) for each row of that file."""
    return [(kernel, files, row, values) for kernel, files in kernels(figures).items()
            for row, values in files.get(file, {}).items()]


def cost(files, file, load, which="warm"):
    """Of a pair of calls, without the harness."""
    if load == MEAN:
        return mean(cost(files, file, load, which) for load in TARGET_LOADS)
    values = get(files, file, load) or {}
    return values[which] - values["harness"] if which in values else None


def lead(files, file, load, target=None, baseline="speed/kmalloc"):
    if get(files, file, load, "failed"):
        return FAILED
    return speed_up(cost(files, baseline, load), cost(files, file, load), target)


def speed(figures):
    def row(kernel, files, load):
        target = MEAN_TARGETS.get(kernel) if load == MEAN else load in TARGET_LOADS and 2
        return [kernel, load,
                *(number(cost(files, f"speed/{subject}", load, which))
                  for which in ("first", "warm") for subject in ("kmalloc", "tlsf")),
                lead(files, "speed/tlsf", load, target)]

    return Table("speed", "One CPU in an arena of 64 MiB: instructions per pair. Targets: 2x "
                 "kmalloc on each; a mean of 3x on 6.12 and 2.5x on the latest",
                 ["kernel", "load", "kmalloc, cold", "tlsf, cold", "kmalloc", "tlsf", "speed-up"],
                 [row(kernel, files, load) for kernel, files in kernels(figures).items()
                  for load in [*TARGET_LOADS, MEAN, *OTHER_LOADS]], labels=2)


def clearing(figures):
    return Table("clearing", "The same lead with init_on_alloc=1. Target: ahead",
                 ["kernel", *TARGET_LOADS],
                 [[kernel, *(lead(files, "clearing-speed/tlsf", load, 1, "clearing-speed/kmalloc")
                             for load in TARGET_LOADS)]
                  for kernel, files in kernels(figures).items()])


def native(figures):
    files = figures.get("uml")
    return Table("native", "Nanoseconds per pair on User-Mode Linux, in an arena of 64 MiB. "
                 "Target: a mean of 2x kmalloc",
                 ["load", "kmalloc", "tlsf", "speed-up"],
                 [[load, number(cost(files, "speed/kmalloc", load), 1),
                   number(cost(files, "speed/tlsf", load), 1),
                   lead(files, "speed/tlsf", load, load == MEAN and 2)]
                  for load in [*TARGET_LOADS, MEAN, *OTHER_LOADS]])


def native_matrix(figures):
    files = figures.get("uml")
    return Table("native-matrix", "The same for the matrix's loads and arenas, on one CPU",
                 ["load", "kmalloc", *(header for arena in ARENAS for header in (arena, "lead"))],
                 [[load, number(cost(files, "speed/kmalloc", load), 1),
                   *(cell for arena in ARENAS
                     for cell in (number(cost(files, f"speed/{arena}", load), 1),
                                  lead(files, f"speed/{arena}", load)))]
                  for load in SHARED_LOADS])


def latency(figures):
    ranks = ["p50", "p90", "p99", "p99.9", "p100"]
    return Table("latency", "Instructions per call in an arena of twice the peak, by percentile",
                 ["kernel", "load", "allocator", *ranks, "samples dropped"],
                 [[kernel, load, subject, *(number(get(files, f"latency/{subject}", load, name))
                                            for name in [*ranks, "dropped"])]
                  for kernel, files in kernels(figures).items() for load in CHURN_LOADS
                  for subject in ("fixed", "strict", "kmalloc")], labels=3)


def memory(figures):
    return Table("memory", "Smallest fixed arena over peak live bytes. Target: 1.17 for the "
                 "churn loads", ["kernel", "load", "peak KiB", "GFP_KERNEL", "GFP_ATOMIC"],
                 [[kernel, load, number(values["peak"] / 1024),
                   *(at_most(values[gfp] / values["peak"], 1.17 if load in CHURN_LOADS else None, 3)
                     for gfp in ("sleeping", "atomic"))]
                  for kernel, _, load, values in rows_of(figures, "memory/tlsf") if load != "hot"],
                 labels=2)


def growth(rows, row, constant):
    """How cost grew from the first row of this name, over how the job did."""
    name, size = row.split("/")
    first = next(other for other in rows if other.startswith(name + "/"))
    if row == first:
        return None
    job = 1 if constant else int(size) / int(first.split("/")[1])
    return at_most(ratio(rows[row]["time"], rows[first]["time"] * job), 1.25, 2)


def calls(figures):
    def row(kernel, files, label, values):
        name, size = label.split("/")
        counterpart = get(files, "calls/kmalloc", label, "time")
        return [kernel, name, number(int(size)), number(values["time"]), number(counterpart),
                speed_up(counterpart, values["time"], 1),
                growth(files["calls/tlsf"], label, name == "stats")]

    return Table("calls", "Instructions for each interface. Targets: ahead of its counterpart; "
                 "cost grows by at most 1.25 times what the job does",
                 ["kernel", "interface", "input", "tlsf", "counterpart", "speed-up", "growth"],
                 [row(*found) for found in rows_of(figures, "calls/tlsf")], labels=3)


def control(figures):
    def row(kernel, files, label, values):
        name, size = label.split("/")
        rows = files["control/tlsf"]
        cells = [kernel, name, number(int(size)), number(values["time"])]
        if name != "batch":
            return [*cells, None, growth(rows, label, False)]
        return [*cells, speed_up(rows["batch/1"]["time"], values["time"], size == "1024" and 10)]

    return Table("control", "Instructions over netlink, both sides together: for each operation "
                 "of a batch, else in all. Targets: a full batch 10x one request; growth of at "
                 "most 1.25", ["kernel", "interface", "input", "instructions", "speed-up", "growth"],
                 [row(*found) for found in rows_of(figures, "control/tlsf")], labels=3)


def by_scale(files, file):
    """{scenario: [its values at each scale]}"""
    scenarios = {}
    for row, values in files.get(file, {}).items():
        scenarios.setdefault(row.split("/")[0], []).append(values)
    return scenarios


def worst_call(values, kinds, limit):
    """The worst of these kinds of call, and its name."""
    kind = max((kind for kind in values if kind in kinds), key=values.get, default=None)
    return kind and Check(f"{values[kind]:,.0f} {kind}", values[kind] <= limit)


def flat(costs):
    """Tiny arenas cannot reach every state, so the two larger are compared."""
    return at_most(ratio(costs[2], costs[1]), 1.1, 2) if len(costs) == len(SCALES) else None


def worst_by_scale(files, file, kinds):
    """[{kind: its worst in any scenario}], for each scale."""
    return [{kind: max(values.get(kind, 0) for values in scenarios) for kind in kinds}
            for scenarios in zip(*by_scale(files, file).values())]


def worst(figures):
    def row(kernel, files, label, file, kinds, limit):
        scales = worst_by_scale(files, file, kinds)
        return [kernel, label, *(worst_call(values, kinds, limit) for values in scales),
                flat([max(values.values()) for values in scales])]

    return Table("worst", "Instructions in the worst call that may not sleep. Targets: 1,000; "
                 "strict 600, and 300 for a plain alloc or free; growth of at most 1.1",
                 ["kernel", "arena", *SCALES, "growth"],
                 [row(kernel, files, *bound) for kernel, files in kernels(figures).items()
                  for bound in BOUNDS], labels=2)


def worst_by_scenario(figures):
    """Over all the scales and kernels: it shows which path to shorten."""
    most = {}
    for subject, file, *_ in BOUNDS[:-1]:
        for _, _, row, values in rows_of(figures, file):
            kinds = most.setdefault((subject, row.split("/")[0]), {})
            kinds.update({kind: max(value, kinds.get(kind, 0)) for kind, value in values.items()})
    return Table("scenarios", "The same by scenario and call, at any scale and on any kernel",
                 ["arena", "scenario", *COLUMNS],
                 [[*labels, *(number(kinds.get(kind)) for kind in COLUMNS)]
                  for labels, kinds in most.items()], labels=2)


def irqs(figures):
    def cell(name, longest):
        if not longest:
            return Check("not seen", False)
        return at_most(longest, None if name == "control" else 2000)

    return Table("irqs", "Instructions in the longest stretch with interrupts off. Target: 2,000. "
                 "The control is a stretch of about 1,500", ["kernel", "operation", *SCALES],
                 [[kernel, name, *(cell(name, values["longest"]) for values in scales)]
                  for kernel, files in kernels(figures).items()
                  for name, scales in by_scale(files, "irqs/tlsf").items()], labels=2)


def tables(figures):
    return [table(figures) for table in (speed, clearing, native, native_matrix, latency, memory,
                                         worst, worst_by_scenario, irqs, calls, control)]
