# SPDX-License-Identifier: GPL-2.0
"""Measure tlsf beside its baselines, and mark each target as met or missed."""

import argparse
import collections
import json
import os
import pathlib
import subprocess
import sys
import textwrap

from . import (control, guest, host, host_tables, kernel_tables, manual, matrix_tables, pool_tables,
               run)

SECTIONS = [*host.SECTIONS, *guest.SECTIONS, *control.SECTIONS]


def one_of(names):
    def check(text):
        if text.lower() not in names:
            raise argparse.ArgumentTypeError(f"{text!r} is none of: {' '.join(names)}")
        return text.lower()
    return check


def existing(text):
    if not pathlib.Path(text).is_file():
        raise argparse.ArgumentTypeError(f"there is no file {text!r}")
    return pathlib.Path(text).resolve()


def whole(least):
    def check(text):
        if not text.isdecimal() or not least <= int(text) < 2**32:
            raise argparse.ArgumentTypeError(f"{text!r} is not a number from {least} to 2^32 - 1")
        return int(text)
    return check


def writable(text):
    """Found out now, and not when the figures of a long run are to be saved."""
    path = pathlib.Path(text)
    if path.is_dir() or not os.access(path if path.exists() else path.parent, os.W_OK):
        raise argparse.ArgumentTypeError(f"cannot write a file {text!r}")
    return path


def saved_figures(text):
    try:
        return dict(json.loads(existing(text).read_text())["figures"])
    except (ValueError, KeyError, TypeError):
        raise argparse.ArgumentTypeError(f"{text!r} was not saved by --json") from None


def parse_options():
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    add = parser.add_argument
    add("sections", nargs="*", metavar="SECTION", type=one_of(SECTIONS),
        help="default: all of " + " ".join(SECTIONS))
    add("--kernel", action="append", dest="kernels", metavar="NAME",
        help="as for scripts/vm; may be repeated; default: what each section's targets name")
    add("--load", action="append", dest="loads", metavar="NAME",
        type=one_of(sorted({*run.ROOMY_LOADS, "handoff", *run.SHARED_LOADS, *run.TRACES})),
        help="only this load or trace; may be repeated")
    add("--cpus", action="append", type=int, choices=run.CPUS,
        help="only this number of CPUs in the matrix; may be repeated")
    add("--plugin", action="append", dest="plugins", default=[], metavar="FILE", type=existing,
        help="another allocator for the host's tables (see user/bench/plugin.h), named after "
        "its file; the targets look for talc.so, rlsf.so and mattconte.so")
    add("--seed", type=whole(0), default=1, help="for the kernel's loads; default 1")
    add("--max-mib", type=whole(1), default=4096, metavar="N",
        help="leave out the rows that need a larger arena; default 4096")
    add("--jobs", type=whole(1), default=1, metavar="N",
        help="guests to count in at once, each of up to 7 GiB; default 1")
    add("--json", metavar="FILE", type=writable, help="save the figures and verdicts")
    add("--from", action="append", dest="saved", default=[], metavar="FILE", type=saved_figures,
        help="start from saved figures, and measure only the sections named; may be repeated")
    add("--manual", action="store_true",
        help="rewrite the manual's tables")
    return parser.parse_intermixed_args()


def measure(figures, options):
    sections = options.sections or ([] if options.saved else SECTIONS)
    if sections:
        figures.setdefault("machine", {}).update(run.describe_machine())
    for part in host, guest, control:
        part.measure(figures, sections, options)


def report(figures, options):
    tables = [table for part in (matrix_tables, kernel_tables, pool_tables, host_tables)
              for table in part.tables(figures) if table.rows]
    verdicts = [verdict for table in tables for verdict in table.verdicts()]
    missed = [verdict for verdict in verdicts if not verdict["met"]]

    for table in tables:
        print(textwrap.fill(f"[{table.name}] {table.title}", 100), table.format("simple"),
              sep="\n\n", end="\n\n")
    print(f"{len(verdicts) - len(missed)} met, {len(missed)} missed")
    for name, count in collections.Counter(verdict["table"] for verdict in missed).items():
        print(f"  {name}: {count} missed")
    if options.json:
        options.json.write_text(json.dumps({"figures": figures, "verdicts": verdicts}, indent=1))
    return tables


def main():
    options = parse_options()
    figures = {}
    for saved in options.saved:
        run.merge(figures, saved)
    try:
        measure(figures, options)
    finally:    # A long run that breaks off keeps what it has measured.
        tables = report(figures, options)
    if options.manual:
        manual.rewrite(figures, tables)


try:
    main()
except subprocess.CalledProcessError as error:
    sys.exit(f"bench: {error.cmd[0]} failed with status {error.returncode}")
except OSError as error:
    sys.exit(f"bench: {error}")
except KeyboardInterrupt:
    sys.exit(130)
