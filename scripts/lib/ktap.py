# SPDX-License-Identifier: GPL-2.0
"""Usage: ktap.py PREFIX

Copies a guest's output, but has the kernel's own parser turn each KUnit suite
that run-test has marked into TAP, with a line for each case.
"""

import functools
import itertools
import pathlib
import subprocess
import sys


@functools.cache
def parser():
    """Imported late, since only guests with KUnit have needed the kernel's source."""
    script = pathlib.Path(__file__).parent.parent / "kernel-source"
    source = subprocess.check_output([script], text=True).strip()
    sys.path.append(f"{source}/tools/testing/kunit")
    import kunit_parser
    import kunit_printer
    kunit_printer.stdout.print = lambda message: None
    return kunit_parser


def logged(test):
    return test.log + [line for part in test.subtests for line in logged(part)]


def report(name, test):
    skip = " # SKIP" if test.status == parser().TestStatus.SKIPPED else ""
    print(f"{'ok' if test.ok_status() else 'not ok'} - {sys.argv[1]}{name}{skip}")
    for line in logged(test):
        print("#", line.strip())


def agrees(suite):
    """A suite's own result can tell of a set-up that failed."""
    return suite.subtests and suite.ok_status() == all(case.ok_status() for case in suite.subtests)


def report_suite(lines):
    results = parser().parse_run_tests(lines)
    for suite in results.subtests:
        for case in suite.subtests:
            report(f"{suite.name}: {case.name}", case)
    if results.counts.errors or not results.subtests or not all(map(agrees, results.subtests)):
        print(f"not ok - {sys.argv[1]}a suite did not run as planned")
        print("".join("# " + line for line in lines), end="")


sys.stdin.reconfigure(errors="surrogateescape")
sys.stdout.reconfigure(errors="surrogateescape", line_buffering=True)
for text in sys.stdin:
    if text == "# begin KTAP\n":
        report_suite(list(itertools.takewhile(lambda line: line != "# end KTAP\n", sys.stdin)))
    else:
        print(text, end="")
