#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""Usage: spec-policy.py YNL_FOLDER NLCTRL_SPEC SPEC

Fail unless the running kernel has SPEC's groups and commands, and its policies
accept just the attributes that SPEC gives each request.
"""

import sys

ynl_folder, nlctrl_path, spec_path = sys.argv[1:]
sys.path.insert(0, ynl_folder)

from lib import SpecFamily, YnlFamily

nlctrl = YnlFamily(nlctrl_path, "")
spec = SpecFamily(spec_path, "")
consts = {item["name"]: item.get("value") for item in spec.yaml["definitions"]}


def expect(what, in_spec, in_kernel):
    if in_spec != in_kernel:
        sys.exit(f"{what}: the spec has {in_spec}, the kernel {in_kernel}")


def spec_rule(attribute):
    kind = {"string": "nul-string"}.get(attribute["type"], attribute["type"])
    if not kind.startswith("u"):
        return kind, None, None
    checks = {key: consts.get(value, value) for key, value in attribute.get("checks", {}).items()}
    return kind, checks.get("min", 0), checks.get("max", 2 ** int(kind[1:]) - 1)


def kernel_policy(op):
    rows = nlctrl.dump("getpolicy", {"family-name": spec.name, "op": op.value})
    rules = [row["policy"] for row in rows if "policy" in row]
    return {rule["attr-id"]: (rule["type"], rule.get("min-value-u"), rule.get("max-value-u"))
            for rule in rules}


def spec_policy(op):
    requests = [op[mode]["request"] for mode in op.modes if "request" in op[mode]]
    attributes = [op.attr_set[name] for request in requests for name in request["attributes"]]
    return {attribute.value: spec_rule(attribute.yaml) for attribute in attributes}


def entries(array):
    return [entry for item in array for entry in item.values()]


family = nlctrl.do("getfamily", {"family-name": spec.name})
expect("groups", list(spec.mcast_groups),
       [group["name"] for group in entries(family["mcast-groups"])])
expect("commands",
       {op.value: {f"cmd-cap-{mode}" for mode in op.modes} for op in spec.ops.values()},
       {op["id"]: op["flags"] - {"cmd-cap-haspol"} for op in entries(family["ops"])})
for op in spec.ops.values():
    expect(op.name, spec_policy(op), kernel_policy(op))
