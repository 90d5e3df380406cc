# SPDX-License-Identifier: GPL-2.0
"""Writes a run's tables and charts into the manual."""

import re
import sys
import textwrap

from .run import TOP, output

PAGE = TOP / "Documentation/performance.rst"
GENERATED = re.compile(r"^(\.\. generated (\S+)\n).*?^(?=\.\. end\n)", re.MULTILINE | re.DOTALL)


def describe(figures):
    kernels = ", ".join(f"{release} ({name})" for name, files in figures.items()
                        if "," not in name for release in files.get("about", ()))
    return textwrap.fill("Processor: {processor}, {cores} cores. Host compiler: {compiler}. "
                         "Kernels: {kernels}.".format(kernels=kernels, **figures["machine"]),
                         80, break_on_hyphens=False)


def rewrite(figures, tables):
    parts = {table.name: textwrap.fill(table.title + ".", 80) + "\n\n" + table.format("rst")
             for table in tables}
    parts["machine"] = describe(figures)
    page = PAGE.read_text()
    missing = [name for _, name in GENERATED.findall(page) if name not in parts]
    if missing:
        sys.exit(f"bench: the manual needs a whole run, and this lacks: {' '.join(missing)}")

    # Only now, since matplotlib is a large package to install.
    output(TOP / "scripts/need", "charts")
    from . import charts
    charts.draw(figures, PAGE.parent)
    PAGE.write_text(GENERATED.sub(lambda match: f"{match[1]}\n{parts[match[2]]}\n\n", page))
