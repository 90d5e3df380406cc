# SPDX-License-Identifier: GPL-2.0
#
# Sphinx's settings.  scripts/docs names the checkout in $srctree, as kernel-doc
# expects, and the kernel source that lends its tools in $KERNEL_SOURCE.

import os
import sys
from pathlib import Path

kernel = Path(os.environ["KERNEL_SOURCE"])
sys.path.insert(0, str(kernel / "Documentation/sphinx"))

extensions = ["kerneldoc"]
kerneldoc_bin = str(kernel / "scripts/kernel-doc")
kerneldoc_srctree = os.environ["srctree"]

project = "tlsf"
copyright = "The tlsf authors"
version = release = Path(kerneldoc_srctree, "VERSION").read_text().strip()

primary_domain = "c"
highlight_language = "none"
# Or "--kernel" in running text would become a dash and a word.
smartquotes = False
c_id_attributes = ["__must_check", "__percpu", "__rcu", "__user", "notrace"]
