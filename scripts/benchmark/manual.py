# SPDX-License-Identifier: GPL-2.0
"""Writes a run's figures into the manual, between ".. generated NAME" and ".. end"."""

import re
import sys
import textwrap

from . import summary_tables
from .run import TOP, get

GENERATED = re.compile(r"^(\.\. generated (\S+)\n).*?^(?=\.\. end\n)", re.MULTILINE | re.DOTALL)


def describe(figures):
    kernels = ", ".join(release for files in figures.values() for release in files.get("about", ())
                        if "-" in release)
    machine = figures["machine"]
    return textwrap.fill(
        f"Host: {machine['processor']}, {machine['cores']} cores, with a load average of up to "
        f"{max(machine['load'].values())} when times were taken; {machine['compiler']}. "
        f"Kernels: {kernels}.", 88, break_on_hyphens=False)


def rewrite(figures, tables):
    parts = {table.name: table.format("rst", verdicts=False)
             for table in tables + summary_tables.tables(figures) if table.rows}
    if get(figures, "machine", "load"):
        parts["machine"] = describe(figures)
    pages = {path: path.read_text() for path in (TOP / "Documentation").glob("*.rst")}
    missing = [name for page in pages.values() for _, name in GENERATED.findall(page)
               if name not in parts]
    if missing:
        sys.exit(f"bench: the manual needs a whole run, and this lacks: {' '.join(missing)}")
    for path, page in pages.items():
        if GENERATED.search(page):
            path.write_text(GENERATED.sub(lambda match: f"{match[1]}\n{parts[match[2]]}\n\n", page))
