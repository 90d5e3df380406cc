# SPDX-License-Identifier: GPL-2.0
"""The core's targets."""

from . import recorded
from .run import RECORDED_TRACES, TRACES, get
from .table import Table, at_most, mean, number, ratio, speed_up

MEAN = "mean of the first six"
WORST_CALL = 170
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


def memory(host):
    pools = columns(host, "pool", lambda values: ratio(values["pool"], values["peak"]))
    ours = pools.pop("cache", {})
    pools["least of four†"] = {trace: recorded.LEAST_MEMORY[trace] for trace in ours}
    best = {trace: min(pools[name][trace] for name in pools if name != "heap") for trace in ours}
    pools["best peer"] = best
    for label, traces in (MEAN, RECORDED_TRACES), ("mean of all", TRACES):
        add_means({**pools, "cache": ours}, label, traces)
    return Table("core-memory", "The core: smallest pool over peak live bytes († recorded). "
                 "Target: the cache's mean no more than the best peer's",
                 ["trace", *pools, "cache"],
                 [cells(pools, row, 3) + [at_most(pool, None if row in TRACES else best[row], 3)]
                  for row, pool in ours.items()])


def worst_call(host, name, kind):
    # The empty plug-in's return stands for an adapter's jump. Its alloc also sets a result.
    return max((values[kind] - host["worst/empty"][trace][kind] + (kind != "free")
                for trace, values in host.get(f"worst/{name}", {}).items() if values[kind]),
               default=None)


def worst(host):
    return Table("core-worst", "The core: instructions in the worst call of any trace. "
                 f"Target: {WORST_CALL} for the heap's alloc and free",
                 ["allocator", "alloc", "free", "aligned alloc"],
                 [[name, *(at_most(worst_call(host, name, kind), WORST_CALL if name == "heap" else None)
                           for kind in ("alloc", "free")),
                   number(worst_call(host, name, "aligned"))]
                  for name in columns(host, "worst", dict) if name != "empty"])


def tables(figures):
    host = figures.get("host", {})
    return [*instructions(host), time(host), memory(host), worst(host)]
