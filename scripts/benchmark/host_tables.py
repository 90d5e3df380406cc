# SPDX-License-Identifier: GPL-2.0
"""The core's targets."""

from . import recorded
from .host import THREADED
from .matrix_tables import TWO_CPUS
from .run import RECORDED_TRACES, SHARED_LOADS, TRACES, get
from .table import Table, at_most, mean, number, ratio, speed_up

MEAN = "mean of the first six"
WORST_CALL = {"heap": 170, "bounded": 750}
# Ours, the peer, and the targets on each trace and on the mean
LEADS = [("cache", "talc", 1, 2.2), ("cache", "rlsf", 1, None), ("cache", "mattconte", 1, None),
         ("cache", "mimalloc", None, 1), ("heap", "talc", None, 1)]


def columns(host, measure, figure):
    """{allocator: {trace: figure}}, for the allocators that have such figures."""
    return {file.split("/")[1]: {trace: figure(values) for trace, values in rows.items()}
            for file, rows in host.items() if file.startswith(measure + "/") and any(rows.values())}


def add_means(figures, label=MEAN, traces=RECORDED_TRACES):
    for column in figures.values():
        column[label] = mean(column.get(trace) for trace in traces)


def cells(figures, row, digits):
    return [row, *(number(column.get(row), digits) for column in figures.values())]


def instructions(host):
    counts = columns(host, "count", lambda values: values["instructions"])
    traces = list(counts.get("cache", {}))
    for peer, column in recorded.INSTRUCTIONS.items():
        counts[f"{peer}†"] = {trace: column[trace] for trace in traces}
    add_means(counts)
    yield Table("core", "The core, aligned to 8 as its peers are: instructions per operation "
                "(† recorded, not from this run)",
                ["trace", *counts], [cells(counts, row, 1) for row in [*traces, MEAN]])

    def lead(row, subject, peer, each, on_mean):
        best = min(filter(None, (get(counts, name, row) for name in (peer, f"{peer}†"))), default=0)
        return speed_up(best or None, get(counts, subject, row), on_mean if row == MEAN else each)

    yield Table("core-lead", "The core's lead in instructions, over the better of a peer's two "
                "figures. Targets: the cache ahead on each trace; on the mean, 2.2x talc and "
                "ahead of mimalloc, and the heap alone ahead of talc",
                ["trace", *(f"{subject} over {peer}" for subject, peer, *_ in LEADS)],
                [[row, *(lead(row, *columns) for columns in LEADS)] for row in [*traces, MEAN]])


def time(host):
    times = columns(host, "time", lambda values: values["ns"])
    add_means(times)
    leads = [("cache", "talc", 2), ("cache", "mimalloc", 1), ("heap", "talc", 1)]
    return Table("core-time", "The core: nanoseconds per operation, with the harness (the empty "
                 "column). Targets, on the mean: the cache 2x talc and ahead of mimalloc, and the "
                 "heap alone ahead of talc, which needs its plug-in",
                 ["trace", *times, *(f"{subject} over {peer}" for subject, peer, _ in leads)],
                 [cells(times, row, 2) +
                  [speed_up(get(times, peer, row), get(times, subject, row), row == MEAN and target)
                   for subject, peer, target in leads]
                  for row in [*TRACES, MEAN]])


def pool_over_peak(values):
    return ratio(values["pool"], values["peak"])


def memory(host):
    pools = columns(host, "pool", pool_over_peak)
    ours = {name: pools.pop(name, {}) for name in ("heap", "cache")}
    traces = list(ours["cache"])
    pools["least of four†"] = {trace: recorded.LEAST_MEMORY[trace] for trace in traces}
    best = {trace: min(column[trace] for column in pools.values()) for trace in traces}
    pools["best peer"] = best
    for label, members in (MEAN, RECORDED_TRACES), ("mean of all", TRACES):
        add_means(pools | ours, label, members)
    return Table("core-memory", "The core: smallest pool over peak live bytes († recorded). "
                 "Target: means of no more than the best peer's", ["trace", *pools, *ours],
                 [cells(pools, row, 3) +
                  [at_most(column[row], None if row in TRACES else best[row], 3)
                   for column in ours.values()] for row in best])


def threads(host):
    def figures(name, load):
        one, two = (get(host, f"threads/{name}", load, count) for count in ("one", "two"))
        return [number(one, 1), number(two, 1), speed_up(one, two, name == "shared" and TWO_CPUS)]

    return Table("threads", "Nanoseconds per pair for one thread, and for two at once in one heap, "
                 f"with the harness. Target: the shared caches gain {TWO_CPUS}x",
                 ["load", *(header for name in THREADED for header in (name, "two", "gain"))],
                 [[load, *(cell for name in THREADED for cell in figures(name, load))]
                  for load in SHARED_LOADS])


def worst_call(host, name, kind):
    # The empty plug-in's return stands for an adapter's jump. Its alloc also sets a result.
    return max((values[kind] - host["worst/empty"][trace][kind] + (kind != "free")
                for trace, values in host.get(f"worst/{name}", {}).items() if values[kind]),
               default=None)


def worst(host):
    return Table("core-worst", "The core: instructions in the worst call of any trace. "
                 "Targets, for alloc and free: {heap} for the heap, and {bounded} for the cache "
                 "through tlsf_cache_try_alloc (bounded)".format(**WORST_CALL),
                 ["allocator", "alloc", "free", "aligned alloc"],
                 [[name, *(at_most(worst_call(host, name, kind), WORST_CALL.get(name))
                           for kind in ("alloc", "free")),
                   number(worst_call(host, name, "aligned"))]
                  for name in columns(host, "worst", dict) if name != "empty"])


def tables(figures):
    host = figures.get("host", {})
    return [threads(host), *instructions(host), time(host), memory(host), worst(host)]
