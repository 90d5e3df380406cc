# SPDX-License-Identifier: GPL-2.0
"""The peers' figures, recorded by the same method, so that a run needs no plug-ins.

Each was at its best build: talc 5.0.4, rlsf 03664d5, o1heap 2.2, mattconte/tlsf deff9ab.
"""

from .run import TRACES

INSTRUCTIONS = {peer: dict(zip(TRACES, counts)) for peer, counts in {
    "talc": [76.4, 70.4, 59.0, 64.8, 68.0, 64.9, 48.4, 58.2, 69.3, 110.4],
    "rlsf": [83.3, 80.6, 71.0, 75.2, 78.8, 75.1, 55.3, 60.9, 82.7, 76.4],
    "mattconte": [157.6, 154.3, 130.2, 131.8, 143.6, 124.8, 104.9, 125.2, 162.2, 217.5],
    "o1heap": [81.3, 83.2, 73.7, 77.0, 79.5, 77.9, 60.8, 62.3, 82.3, 70.2],
}.items()}

# The smallest pool that any of the four needed, over the trace's peak.
LEAST_MEMORY = dict(zip(TRACES, [1.091, 1.072, 1.033, 1.124, 1.115, 1.017, 1.109, 1.108, 1.029,
                                 1.690]))
