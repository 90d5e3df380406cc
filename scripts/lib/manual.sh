# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# For tests that run the manual's own text.

# code_block PAGE LANGUAGE: the first such block of that page of the manual.
code_block()
{
	awk -v start=".. code-block:: $2" '
		$0 == start && !inside { inside = 1; next }
		!inside || !indent && !NF { next }
		!indent { match($0, /^([ ]+|\t)/); indent = RLENGTH }
		/^[^ \t]/ { exit }
		{ print substr($0, indent + 1) }' "Documentation/$1.rst"
}
