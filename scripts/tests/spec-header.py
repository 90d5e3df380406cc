#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""Usage: spec-header.py KERNEL_SOURCE SPEC HEADER

Validate SPEC against the kernel's schema, and print C that compiles only if
HEADER has the same constants and structs, and no others.
"""

import re
import sys

source, spec_path, header_path = sys.argv[1:]
sys.path.insert(0, f"{source}/tools/net/ynl")

from lib import SpecFamily

spec = SpecFamily(spec_path, f"{source}/Documentation/netlink/genetlink-legacy.yaml")


def c_name(name):
    return name.replace("-", "_")


def constants():
    yield "tlsf-family-version", spec.yaml["version"]
    for item in spec.yaml["definitions"]:
        if item["type"] == "const":
            yield f"tlsf-{item['name']}", item["value"]
        elif item["type"] != "struct":
            for entry in spec.consts[item["name"]].entries.values():
                yield item["name-prefix"] + entry.name, entry.user_value()
    for attributes in spec.attr_sets.values():
        prefix = attributes.yaml.get("name-prefix", f"tlsf-a-{attributes.name}-")
        for name, attribute in attributes.items():
            yield prefix + name, attribute.value
        yield prefix + "max", len(attributes.attrs)
    for message in spec.msgs.values():
        yield f"tlsf-cmd-{message.name}", message.value
    yield "tlsf-cmd-max", len(spec.msgs)


def layout(struct):
    name, offset = f"struct tlsf_{struct['name']}", 0
    for member in struct["members"]:
        yield f"__builtin_offsetof({name}, {c_name(member['name'])})", offset
        offset += int(member["type"][1:]) // 8
    yield f"sizeof({name})", offset


facts = {c_name(name).upper(): value for name, value in constants()}
for definition in spec.yaml["definitions"]:
    if definition["type"] == "struct":
        facts.update(layout(definition))

print(f'#include "{header_path}"')
for expression, value in facts.items():
    print(f'_Static_assert({expression} == {value}, "the spec says {value}");')

with open(header_path, encoding="ascii") as header:
    declared = re.findall(r"^(?:\t|#define )(TLSF_\w+)(?:,| =|\s+\d)", header.read(), re.M)
for missing in set(declared) - set(facts):
    print(f"#error the spec lacks {missing}")
