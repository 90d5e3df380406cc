# SPDX-License-Identifier: GPL-2.0
"""Measures the core and its peers in userspace, with tlsf-bench."""

import os
import re
import shlex
import tempfile

from . import loads
from .run import (BUILD, KERNEL_TRACES, SHARED_LOADS, TOP, TRACES, chosen, merge, note_load,
                  output, parse_files, parse_values, say, stem)

PROGRAM = BUILD / "tlsf-bench"
BUILT_IN = ["cache", "heap", "glibc", "mimalloc"]
THREADED = ["shared", "mimalloc", "glibc"]
TIME_REPEATS = 5
HARNESS = re.compile(r"/user/bench/(plugins/)?[^/]+$")


def trace_path(trace):
    return BUILD / "traces" / f"{trace}.trace"


def built(*names):
    return {name: BUILD / f"{name}.so" for name in names}


def own_instructions(profile):
    """Sums a callgrind profile, without the harness and the C library's copying."""
    total, file, counted, inclusive = 0, "", False, False
    for line in profile:
        if line.startswith("fl="):
            file = line
        elif line.startswith("fn="):
            counted = not HARNESS.search(file) and not re.match(r"fn=_*mem(cpy|move)", line)
        elif line[0].isdigit() and counted and not inclusive:
            total += int(line.split()[1])
        inclusive = line.startswith("calls=")
    return total


def count(trace, plugin):
    with tempfile.NamedTemporaryFile("r") as profile:
        values = parse_values(output(
            "valgrind", "--quiet", "--tool=callgrind", "--instr-atstart=no",
            "--compress-strings=no", "--compress-pos=no", f"--callgrind-out-file={profile.name}",
            PROGRAM, "once", trace_path(trace), plugin))
        return {"instructions": own_instructions(profile) / values["operations"]}


def run(measure, trace, plugin):
    return parse_values(output(PROGRAM, measure, trace_path(trace), plugin))


def measure_counts(traces, plugins):
    return {f"count/{name}": {trace: count(trace, plugin) for trace in traces}
            for name, plugin in plugins.items()}


def measure_pools(traces, plugins):
    return {f"pool/{name}": {trace: run("pool", trace, plugin) for trace in traces}
            for name, plugin in plugins.items()}


def best_of_turns(measure, trace, plugins):
    """The allocators take turns, so that a busy spell of the machine hits all alike."""
    turns = [{name: run(measure, trace, plugin) for name, plugin in plugins.items()}
             for _ in range(TIME_REPEATS)]
    return {name: {figure: min(turn[name][figure] for turn in turns) for figure in values}
            for name, values in turns[0].items()}


def by_file(folder, rows):
    """From {trace: {allocator: values}}."""
    files = {}
    for trace, row in rows.items():
        for name, values in row.items():
            files.setdefault(f"{folder}/{name}", {})[trace] = values
    return files


def measure_times(traces, plugins):
    return by_file("time", {trace: best_of_turns("time", trace, plugins | built("empty"))
                            for trace in traces})


def measure_threads(traces, seed):
    for trace in {*traces} - {*KERNEL_TRACES}:
        trace_path(trace).write_text(loads.trace(trace, seed))
    return by_file("threads", {
        trace: best_of_turns("handoff" if stem(trace) == "handoff" else "threads", trace,
                             built(*THREADED)) for trace in traces})


def measure_worst(traces, plugins):
    """In a guest whose time-stamp counter counts instructions."""
    plugins = {name: plugin for name, plugin in (plugins | built("bounded", "empty")).items()
               if name not in ("glibc", "mimalloc")}
    command, script = [TOP / "scripts/vm", "--icount", "--with", PROGRAM], "set -e\n"
    for path in [*map(trace_path, traces), *plugins.values()]:
        command += ["--file", path]
    for name, plugin in plugins.items():
        for trace in traces:
            script += f"printf %s {shlex.quote(f'worst/{name}:{trace} ')}\n"
            script += f"tlsf-bench worst {trace}.trace ./{shlex.quote(plugin.name)}\n"
    return parse_files(output(*command, "--", script))


CORE = {
    "core": measure_counts,
    "core-time": measure_times,
    "core-memory": measure_pools,
    "core-worst": measure_worst,
}
SECTIONS = [*CORE, "threads"]


def measure(figures, sections, options):
    plugins = built(*BUILT_IN)
    plugins.update({re.sub(r"[\s:]", "-", path.stem): path for path in options.plugins})
    traces = chosen(TRACES, options)
    for section, function in CORE.items():
        if section in sections and traces:
            say(f"{section} on the host")
            if function is measure_times:
                note_load(figures, section)
            merge(figures, {"host": function(traces, plugins)})
    if "threads" in sections and len(os.sched_getaffinity(0)) < 2:
        say("threads is left out, as it needs two CPUs")
    elif "threads" in sections:
        say("threads on the host")
        note_load(figures, "threads")
        merge(figures, {"host": measure_threads(chosen(SHARED_LOADS, options), options.seed)})
