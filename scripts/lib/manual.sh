# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# For tests that run the manual's own text.

# code_blocks PAGE LANGUAGE: those blocks of that page of the manual, in order.
code_blocks()
{
	awk -v start=".. code-block:: $2" '
		/^[^ ]/ { inside = $0 == start; next }
		inside && sub(/^    /, "")' "Documentation/$1.rst"
}

# example_driver FOLDER: the driver guide's example, with the Kbuild for it.
example_driver()
{
	mkdir "$1"
	code_blocks driver-guide c >"$1/example.c"
	code_blocks install make >"$1/Kbuild"
}

# first_release FOLDER: the files of 0.1.0, from the checkout's history.
first_release()
{
	mkdir "$1"
	git archive 970681c | tar -x -C "$1"
}
