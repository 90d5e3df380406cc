# SPDX-License-Identifier: GPL-2.0
#
# Print a kernel log from its first fault on, and fail if it has one.  Between
# the two marks of expect-report, the reports that the first names are no fault.

BEGIN {
	report = "^(WARNING:|BUG[: ]|kernel BUG|Oops|Internal error|Kernel panic|UBSAN:" \
		 "|general protection|Unable to handle|INFO: (task|trying)|rcu: INFO:" \
		 "|watchdog: BUG|ODEBUG:|kmemleak: Kernel memory leak detector disabled" \
		 "|Initramfs unpacking failed|Out of memory)|invoked oom-killer"
}

{
	sub(/\r$/, "")
	text = $0
	sub(/^(\[[^]]*\])+ /, "", text)
}

text ~ /^expect-report: begin / { expected = substr(text, 22); next }
text ~ /^expect-report: end$/ { expected = ""; next }

# A bare stack dump is a fault too, but an expected report brings its own.
expected == "" && (text ~ report || text ~ /^Call [Tt]race:/) ||
expected != "" && text ~ report && text !~ expected {
	for (i = NR - 10; !faults && i < NR; i++)
		if (i in seen)
			print seen[i]
	faults++
}

faults && shown++ < 200 { print }

{
	seen[NR] = $0
	delete seen[NR - 10]
}

END { exit faults != 0 }
