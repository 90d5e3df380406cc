# SPDX-License-Identifier: GPL-2.0
"""The targets of pools."""

from .run import get
from .table import Table, at_most, number, ratio, speed_up


def cases(figures, file, parts=2, kernel="6.12"):
    """{the first parts of a row's name: {allocator: [the values of its rows]}}"""
    found = {}
    for row, values in (get(figures, kernel, file) or {}).items():
        name = row.split("/")
        found.setdefault(tuple(name[:parts]), {}).setdefault(name[parts], []).append(values)
    return found


def size(text):
    value, unit = float(text), 0
    while value >= 1024:
        value, unit = value / 1024, unit + 1
    return f"{value:.{int(value < 10 and value % 1 >= 0.05)}f} {'B KiB MiB GiB'.split()[unit]}"


def cost(rows):
    return (rows[0]["time"] - rows[0]["harness"]) / rows[0]["pairs"]


def memory(rows):
    return [number(100 * ratio(rows[0]["peak"], rows[0]["pool"]), unit="%"),
            size(rows[0]["metadata"])]


def speed(figures):
    def row(load, granule, by):
        target = 30 if (load, granule) == ("churn", "64") else 1
        return [load, size(granule), *(number(cost(by[name])) for name in names),
                speed_up(cost(by["gen_pool"]), cost(by["tlsf"]), target)]

    names = ["gen_pool", "strict", "tlsf"]
    return Table("pools", "Pools: instructions per pair. Targets: 30x gen_pool on churn at 64 B, "
                 "and ahead on all", ["load", "granule", *names, "speed-up"],
                 [row(*case, by) for case, by in cases(figures, "pools/tlsf").items()], labels=2)


def efficiency(figures):
    return Table("pools-memory", "Pools: the peak of the bytes asked for, over the smallest pool "
                 "that serves the load; and that pool's metadata",
                 ["load", "granule", "gen_pool", "metadata", "tlsf", "metadata"],
                 [[load, size(granule), *memory(by["gen_pool"]), *memory(by["tlsf"])]
                  for (load, granule), by in cases(figures, "pools/tlsf").items()
                  if load != "hot"], labels=2)


def dma(figures):
    def cells(by):
        if not by:
            return [None] * 3
        return [number(cost(by["dma_pool"])), number(cost(by["tlsf"])),
                speed_up(cost(by["dma_pool"]), cost(by["tlsf"]), 2)]

    setups = [cases(figures, "pools-dma/tlsf"), cases(figures, "clearing-pools-dma/tlsf"),
              cases(figures, "pools-dma/tlsf", kernel="6.12-rt")]
    return Table("pools-dma", "DMA pools: instructions per pair of one size; with init_on_alloc=1; "
                 "and on PREEMPT_RT. Target: 2x dma_pool",
                 ["load", "size", "dma_pool", "tlsf", "speed-up", "clearing: dma_pool", "tlsf",
                  "speed-up", "RT: dma_pool", "tlsf", "speed-up"],
                 [[load, f"{block} B",
                   *(cell for setup in setups for cell in cells(setup.get((load, block))))]
                  for load, block in {case: 0 for setup in setups for case in setup}], labels=2)


def dma_efficiency(figures):
    return Table("pools-dma-memory", "DMA pools: the bytes live, over the coherent memory taken; "
                 "and the metadata", ["load", "size", "dma_pool", "metadata", "tlsf", "metadata"],
                 [[load, f"{block} B", *memory(by["dma_pool"]), *memory(by["tlsf"])]
                  for (load, block), by in cases(figures, "pools-dma/tlsf").items()
                  if load == "churn"], labels=2)


def worst(figures):
    def most(rows):
        return rows and max(values.get(call, 0) for values in rows
                            for call in ("alloc", "free", "aligned", "failed"))

    return Table("pools-worst", "Pools: the worst call, in instructions. Target: 1,000",
                 ["pool", "granule", "spans", "gen_pool", "strict", "tlsf"],
                 [[size(pool), size(granule), spans, number(most(by.get("gen_pool"))),
                   at_most(most(by["strict"]), 1000), at_most(most(by["tlsf"]), 1000)]
                  for (pool, granule, spans), by in cases(figures, "pools-worst/tlsf", 3).items()],
                 labels=3)


def tables(figures):
    return [table(figures) for table in (speed, efficiency, dma, dma_efficiency, worst)]
