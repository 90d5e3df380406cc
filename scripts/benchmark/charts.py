# SPDX-License-Identifier: GPL-2.0
"""The manual's two charts."""

import math

import matplotlib
from matplotlib.figure import Figure

from .kernel_tables import TARGET_LOADS, cost

COLOURS = {"tlsf": "#0072b2", "strict": "#56b4e9", "kmalloc": "#d55e00"}


def panels(titles, height):
    figure = Figure(figsize=(8, height), layout="constrained")
    axes = figure.subplots(1, len(titles), sharex=True, sharey=True)
    for panel, title in zip(axes, titles):
        panel.set_title(title)
        panel.spines[["top", "right"]].set_visible(False)
    return figure, axes


def cost_by_load(figures):
    kernels = ["6.12", "latest"]
    figure, axes = panels([f"Linux {next(iter(figures[name]['about']))}" for name in kernels], 3.6)
    places = range(len(TARGET_LOADS))
    for panel, kernel in zip(axes, kernels):
        for subject, shift in ("tlsf", -0.2), ("kmalloc", 0.2):
            costs = [cost(figures[kernel], f"speed/{subject}", load) for load in TARGET_LOADS]
            bars = panel.barh([place + shift for place in places], costs, 0.4, label=subject,
                              color=COLOURS[subject])
            panel.bar_label(bars, fmt="%.0f", padding=2, fontsize=8)
        panel.set_xlabel("instructions per alloc and free pair")
        panel.margins(x=0.12)
    axes[0].set_yticks(places, TARGET_LOADS)
    axes[0].invert_yaxis()
    axes[1].legend(frameon=False)
    return figure


def nines(percentile):
    """Spreads the tail out: 90 is 1, 99 is 2, and the worst call 5."""
    return -math.log10(max(1 - percentile / 100, 1e-5))


def latency(figures):
    loads = ["small", "wide"]
    figure, axes = panels([f"{load} churn, Linux 6.12" for load in loads], 3.2)
    for panel, load in zip(axes, loads):
        for subject, colour in COLOURS.items():
            values = figures["6.12"][f"latency/{subject}"][load]
            ranks = [name for name in values if name.startswith("p")]
            panel.semilogy([nines(float(rank[1:])) for rank in ranks],
                           [values[rank] for rank in ranks], ".-", label=subject, color=colour)
        panel.set_xlabel("percentile of calls")
        panel.grid(alpha=0.3)
    ticks = [50, 90, 99, 99.9, 99.99, 100]
    axes[0].set_xticks([nines(tick) for tick in ticks], ticks)
    axes[0].yaxis.set_major_formatter("{x:,.0f}")
    axes[0].set_ylabel("instructions per call")
    axes[0].legend(frameon=False)
    return figure


def draw(figures, folder):
    # Text stays text, and the same figures give the same bytes.
    matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "tlsf", "font.size": 9})
    for name, chart in ("cost", cost_by_load), ("latency", latency):
        chart(figures).savefig(folder / f"performance-{name}.svg",
                               metadata={"Date": None, "Creator": None})
