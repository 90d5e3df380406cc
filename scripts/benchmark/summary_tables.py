# SPDX-License-Identifier: GPL-2.0
"""The manual's tables, which sum up those of the targets. The page has their captions."""

from . import host_tables, kernel_tables, recorded
from .host import THREADED
from .matrix_tables import ARENAS, cost, leads, lock_rate
from .run import CPUS, RECORDED_TRACES, SHARED_LOADS, get, stem
from .table import Table, mean, number, ratio, speed_up

STEMS = {name: [load for load in SHARED_LOADS if stem(load) == name]
         for name in map(stem, SHARED_LOADS)}
SMALL_LOADS = [load for load in SHARED_LOADS if stem(load) != "large"]
FOUR = {"benchmark": "four-matrix"}
# The arena, the kernel, and which cells to compare
LEADS = [
    ("default", "6.12", {}),
    ("default", "latest", {}),
    *(("default", kernel, {**FOUR, "arenas": ["growing"]}) for kernel in ("6.12-rt", "latest-rt")),
    *(("init_on_alloc=1", kernel, {"benchmark": "clearing-matrix"})
      for kernel in ("6.12", "latest")),
    *(("strict", kernel, {**FOUR, "arenas": ["strict"]})
      for kernel in ("latest", "6.12-rt", "latest-rt")),
    ("strict, over kmalloc_nolock", "latest",
     {**FOUR, "arenas": ["strict"], "baseline": "nolock", "loads": SMALL_LOADS}),
]


def times(value):
    return number(value, 2, "x")


def most(values):
    return max(filter(None, values), default=None)


def lead_by_cpus(figures):
    def row(arena, kernel, cells):
        columns = [leads(figures.get(kernel), counts=[cpus], **cells) for cpus in CPUS]
        every = [lead for column in columns if any(column) for lead in column] or [None]
        return [arena, kernel, *(times(mean(column)) for column in [*columns, every]),
                times(min(every) if all(every) else None)]

    return Table("summary-leads", "",
                 ["arena", "kernel", "1 CPU", *map(str, CPUS[1:]), "all", "least"],
                 [row(*line) for line in LEADS], labels=2)


def by_load(figures):
    def row(name, loads):
        def cells(kernel, files, counts=CPUS):
            return [get(figures, kernel, file, f"{load}/{cpus}") or {}
                    for file in files for load in loads for cpus in counts]

        def footprint(subject):
            return number(mean(ratio(cell.get("footprint"), cell.get("live"))
                               for cell in cells("6.12", [f"matrix/{subject}"], [4])), 1)

        ours = cells("6.12", [f"matrix/{arena}" for arena in ARENAS])
        smallest = get(figures, "6.12", "memory/tlsf", name) or {}
        return [name,
                *(number(mean(map(cost, found))) for found in (
                    ours, cells("6.12", ["matrix/kmalloc"]), cells("latest", ["matrix/kmalloc"]))),
                number(most(map(lock_rate, ours))), footprint("growing"), footprint("kmalloc"),
                number(ratio(smallest.get("atomic"), smallest.get("peak")), 2)]

    return Table("summary-loads", "", ["load", "tlsf", "kmalloc, 6.12", "latest", "locks",
                                       "growing", "slabs", "smallest"],
                 [row(*item) for item in STEMS.items()])


def nanoseconds(figures):
    def row(name, loads):
        native = [mean(kernel_tables.cost(figures.get("uml"), f"speed/{subject}", load)
                       for load in loads for subject in subjects)
                  for subjects in (ARENAS, ["kmalloc"])]
        threads = [mean(get(figures, "host", f"threads/{plugin}", load, count) for load in loads)
                   for plugin in THREADED for count in ("one", "two")]
        return [name, *(number(value, 1) for value in native + threads)]

    return Table("summary-times", "", ["load", "arena", "kmalloc",
                                       *(header for name in THREADED for header in (name, "two"))],
                 [row(*item) for item in [*STEMS.items(), ("all", SHARED_LOADS)]])


def worst(figures):
    def found(files, names):
        return number(most(values.get(name) for file in files for name in names
                           for _, _, row, values in kernel_tables.rows_of(figures, file)
                           if not row.startswith("control/")))

    def row(label, subject, hunted=(), probed=()):
        return [label, *(number(get(figures, "6.12", f"latency/{subject}", "wide", rank))
                         for rank in ("p50", "p99", "p100")),
                found(hunted, kernel_tables.CALLS[:2]), found(hunted, kernel_tables.CALLS),
                found(probed, ["longest"])]

    return Table("summary-worst", "", ["", "median", "99%", "longest", "alloc or free", "any call",
                                       "interrupts off"],
                 [row("default", "fixed", ["worst/tlsf", "four-worst-shared/tlsf"], ["irqs/tlsf"]),
                  row("strict", "strict", ["worst/strict"]), row("kmalloc", "kmalloc")])


def calls(figures):
    files, rows = figures.get("6.12", {}), {}
    for label, theirs in files.get("calls/kmalloc", {}).items():
        name, size = label.split("/")
        ours = files["calls/tlsf"][label]["time"]
        rows.setdefault(name, [name]).extend(
            [number(int(size)), number(ours), speed_up(theirs["time"], ours)])
    return Table("summary-calls", "", ["interface", *["input", "tlsf", "lead"] * 2], rows.values())


def core(figures):
    host = figures.get("host", {})
    columns = [(host_tables.columns(host, "count", lambda values: values["instructions"]), 1),
               (host_tables.columns(host, "time", lambda values: values["ns"]), 2),
               (host_tables.columns(host, "pool", host_tables.pool_over_peak), 3)]
    columns[0][0].update({peer: counts for peer, counts in recorded.INSTRUCTIONS.items()
                          if peer not in columns[0][0]})

    def row(name):
        return [name,
                *(number(mean(get(column, name, trace) for trace in RECORDED_TRACES), digits)
                  for column, digits in columns),
                *(number(host_tables.worst_call(host, {"cache": "bounded"}.get(name, name), kind))
                  for kind in ("alloc", "free"))]

    return Table("summary-core", "", ["allocator", "instructions", "ns", "memory", "worst alloc",
                                      "worst free"], map(row, columns[0][0]))


def tables(figures):
    return [table(figures) for table in (lead_by_cpus, by_load, nanoseconds, worst, calls, core)]
