# SPDX-License-Identifier: GPL-2.0
#
# Flatten KUnit's results, one file a suite, into TAP with a line for each case.
# What a case logged comes before its result in KTAP, and after it here.

function emit(result, name)
{
	printf "%s - %s%s\n%s", result, ENVIRON["TAP_PREFIX"], name, logged
	logged = ""
}

/^ *(KTAP version|1\.\.[0-9]+$|# module:)/ { next }

/^ *# Subtest: / {
	if (suite == "")
		suite = $3
	next
}

/^    (not )?ok [0-9]+ / {
	result = $1 == "ok" ? "ok" : "not ok"
	sub(/^ *(not )?ok [0-9]+ /, "")
	emit(result, suite ": " $0)
	cases++
	next
}

# The suite's own result tells of a set-up that failed.
/^(not )?ok [0-9]+ / {
	if ($1 != "ok")
		emit("not ok", suite)
	suite = logged = ""
	next
}

!/^ *ok [0-9]+ / { logged = logged "# " $0 "\n" }

END {
	if (!cases)
		emit("not ok", "KUnit ran no case")
}
