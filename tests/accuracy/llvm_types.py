"""Turns LLVM's type-based alias tags into member names, with the help of its debug metadata.

A tag holds a struct's name and an offset in it, and the struct's node holds its fields' offsets."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from truth import Access

Node = dict[str, str]
RECORD_TAGS = ("DW_TAG_structure_type", "DW_TAG_union_type")


def metadata(module: str) -> dict[str, str]:
    return dict(re.findall(r"^ *(!\d+) = (?:distinct )?(.*)$", module, re.MULTILINE))


class Field(NamedTuple):
    name: str
    offset: int
    size: int
    held: str  # The record that it holds, "bytes" for an array of integers, or "".


class Record(NamedTuple):
    name: str  # Its tag, or its fields' names where it has none.
    is_union: bool
    fields: tuple[Field, ...]


class DebugTypes:
    """The structs and unions that a module's debug metadata describes."""

    def __init__(self, module: str) -> None:
        self._text = metadata(module)
        self._nodes: dict[str, Node] = {
            key: {name: value.strip('"') for name, value in re.findall(r"(\w+): ([^,)]+)", text)}
            for key, text in self._text.items() if re.match(r"!DI\w+Type\(", text)}
        self._records: dict[str, set[Record]] = defaultdict(set)  # By tag.
        for node in self._nodes.values():
            if node.get("tag") in RECORD_TAGS and "elements" in node:
                self._records[node.get("name", "")].add(self._record(node))

    def _members(self, record: Node) -> list[Node]:
        elements = re.findall(r"!\d+", self._text.get(record.get("elements", ""), ""))
        return [self._nodes[key] for key in elements]

    def _name(self, record: Node) -> str:
        fields = "".join(member.get("name", "") + ";" for member in self._members(record))
        return record.get("name", "{" + fields + "}")

    def _held(self, member: Node) -> str:
        node, is_array = member, False
        while node.get("tag") != "DW_TAG_pointer_type" and node.get("baseType") in self._nodes:
            is_array |= node["tag"] == "DW_TAG_array_type"
            node = self._nodes[node["baseType"]]
        if node.get("tag") in RECORD_TAGS:
            return self._name(node)
        return "bytes" if is_array and node.get("encoding", "float").find("float") < 0 else ""

    def _record(self, node: Node) -> Record:
        return Record(self._name(node), node["tag"] == "DW_TAG_union_type", tuple(
            Field(member.get("name", ""), int(member.get("offset", 0)) // 8,
                  int(member.get("size", 0)) // 8, self._held(member))
            for member in self._members(node)))

    def find(self, tag: str, offsets: list[int]) -> Record | None:
        """The struct with this tag and these fields' offsets, if there is just one."""
        fitting = [record for record in self._records[tag] if not record.is_union
                   and [field.offset for field in record.fields] == offsets]
        return fitting[0] if len(fitting) == 1 else None

    def holdings(self) -> Iterator[tuple[str, str, str]]:
        """The "H" records that gcc_plugin.cc describes."""
        for record in set().union(*self._records.values()):
            for field in record.fields:
                if field.held:
                    yield record.name, field.name, field.held
                if record.is_union and field.name:
                    yield record.name, "|" + field.name, record.name
        for node in self._nodes.values():
            if node.get("tag") == "DW_TAG_typedef" and self._held(node) not in ("", "bytes"):
                yield node["name"], "", self._held(node)


class AliasTags:
    """A module's alias tags."""

    def __init__(self, module: str, types: DebugTypes) -> None:
        self._operands = {key: text[2:-1].split(", ") for key, text in metadata(module).items()}
        self._types = types

    def access(self, tag: str, within: int) -> Access | None:
        """The member at `within` bytes past what `tag` describes, or None if it names none."""
        node, scalar, position = self._operands[tag][:3]
        offset = int(position.removeprefix("i64 "))
        steps: list[tuple[Record, Field]] = []
        while node != scalar:
            name, *fields = self._operands[node]
            offsets = [int(text.removeprefix("i64 ")) for text in fields[1::2]]
            if not (record := self._types.find(name.strip('!"'), offsets)):
                return None
            index = max(i for i, start in enumerate(offsets) if start <= offset)
            steps.append((record, record.fields[index]))
            node, offset = fields[2 * index], offset - offsets[index]
        if not steps or steps[-1][1].held or not 0 <= offset + within < steps[-1][1].size:
            return None
        path = [field.name for _, field in steps if field.name]
        return Access(steps[0][0].name, ".".join(path), path[-1:], path[-1:], path[:-1])
