# SPDX-License-Identifier: GPL-2.0
"""Measures the core and its peers in userspace, with tlsf-bench."""

import re
import shlex
import tempfile

from .run import BUILD, TOP, TRACES, chosen, merge, output, parse_files, parse_values, say

PROGRAM = BUILD / "tlsf-bench"
BUILT_IN = ["cache", "heap", "glibc", "mimalloc"]
TIME_REPEATS = 5
HARNESS = re.compile(r"/user/bench/(plugins/)?[^/]+$")


def trace_path(trace):
    return BUILD / "traces" / f"{trace}.trace"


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


def measure_times(traces, plugins):
    """The allocators take turns, so that a busy spell of the machine hits all alike."""
    plugins = {**plugins, "empty": BUILD / "empty.so"}
    files = {f"time/{name}": {} for name in plugins}
    for trace in traces:
        turns = [[run("time", trace, plugin)["ns"] for plugin in plugins.values()]
                 for _ in range(TIME_REPEATS)]
        for rows, times in zip(files.values(), zip(*turns)):
            rows[trace] = {"ns": min(times)}
    return files


def measure_worst(traces, plugins):
    """In a guest whose time-stamp counter counts instructions."""
    plugins = {name: plugin for name, plugin in {**plugins, "empty": BUILD / "empty.so"}.items()
               if name not in ("glibc", "mimalloc")}
    command, script = [TOP / "scripts/vm", "--icount", "--with", PROGRAM], "set -e\n"
    for path in [*map(trace_path, traces), *plugins.values()]:
        command += ["--file", path]
    for name, plugin in plugins.items():
        for trace in traces:
            script += f"printf %s {shlex.quote(f'worst/{name}:{trace} ')}\n"
            script += f"tlsf-bench worst {trace}.trace ./{shlex.quote(plugin.name)}\n"
    return parse_files(output(*command, "--", script))


SECTIONS = {
    "core": measure_counts,
    "core-time": measure_times,
    "core-memory": measure_pools,
    "core-worst": measure_worst,
}


def measure(figures, sections, options):
    plugins = {name: BUILD / f"{name}.so" for name in BUILT_IN}
    plugins.update({re.sub(r"[\s:]", "-", path.stem): path for path in options.plugins})
    traces = chosen(TRACES, options)
    for section, function in SECTIONS.items():
        if section in sections and traces:
            say(f"{section} on the host")
            merge(figures, {"host": function(traces, plugins)})
