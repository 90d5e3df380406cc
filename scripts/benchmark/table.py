# SPDX-License-Identifier: GPL-2.0
"""Tables whose cells may carry a verdict. None stands for a figure not measured."""

import collections
import statistics

import tabulate

Check = collections.namedtuple("Check", "text met")
FAILED = Check("ran out", False)


def number(value, digits=0, unit=""):
    return None if value is None else f"{value:,.{digits}f}{unit}"


def ratio(dividend, divisor):
    return None if dividend is None or not divisor else dividend / divisor


def mean(values):
    """Geometric; only of a whole set, since a part would not answer the target."""
    values = list(values)
    return statistics.geometric_mean(values) if all(values) else None


def at_most(value, limit, digits=0):
    text = number(value, digits)
    return text if value is None or limit is None else Check(text, value <= limit)


def speed_up(baseline, cost, target=None):
    """A target of 1 means strictly ahead."""
    value = ratio(baseline, cost)
    text = number(value, 2, "x")
    return text if value is None or not target else Check(text, value >= target and value > 1)


def show(cell, verdict):
    if isinstance(cell, Check):
        return f"{cell.text} {'met' if cell.met else 'MISSED'}" if verdict else cell.text
    return cell or ""


class Table:
    """The first @labels cells of a row name it. Empty rows and columns are left out."""

    def __init__(self, name, title, headers, rows, labels=1):
        self.name, self.title, self.headers, self.labels = name, title, headers, labels
        self.rows = [row + [None] * (len(headers) - len(row)) for row in rows if any(row[labels:])]

    def format(self, style, verdicts=True):
        headers, *rows = zip(*(column for column in zip(self.headers, *self.rows)
                               if any(column[1:])))
        align = ["left"] * self.labels + ["right"] * (len(headers) - self.labels)
        return tabulate.tabulate([[show(cell, verdicts) for cell in row] for row in rows], headers,
                                 style, disable_numparse=True, colalign=align)

    def verdicts(self):
        return [{"table": self.name, "row": ", ".join(row[:self.labels]), "column": header,
                 "figure": cell.text, "met": cell.met}
                for row in self.rows for header, cell in zip(self.headers, row)
                if isinstance(cell, Check)]
