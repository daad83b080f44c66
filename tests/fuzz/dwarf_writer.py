"""Writes DWARF that no compiler would, for a program of two functions."""

import struct
from dataclasses import dataclass

TAGS = {"array": 0x01, "parameter": 0x05, "block": 0x0b, "member": 0x0d, "pointer": 0x0f,
        "unit": 0x11, "struct": 0x13, "prototype": 0x15, "typedef": 0x16, "union": 0x17,
        "inheritance": 0x1c, "inlined": 0x1d, "subrange": 0x21, "base": 0x24, "const": 0x26,
        "function": 0x2e, "argument": 0x2f, "variable": 0x34, "namespace": 0x39, "partial": 0x3c,
        "import": 0x3d}
ATTRIBUTES = {"sibling": 0x01, "location": 0x02, "name": 0x03, "size": 0x0b, "bits": 0x0d,
              "low_pc": 0x11, "length": 0x12, "language": 0x13, "unit": 0x18, "origin": 0x31,
              "count": 0x37, "offset": 0x38, "declaration": 0x3c, "specification": 0x47,
              "type": 0x49, "alignment": 0x88}
FORM_ADDRESS, FORM_STRING, FORM_NUMBER, FORM_REFERENCE, FORM_EXPRESSION = 1, 8, 15, 19, 24
CXX = 4
IN_RDI = b"\x55"

# Both functions are `mov 8(%rdi),%rax; mov (%rax),%rax; ret`.
SOUND, PROBE, FUNCTION_SIZE = 0x10000, 0x10008, 8
CODE = "".join(f".globl {name}; .type {name}, @function; .size {name}, {FUNCTION_SIZE}\n"
               f"{name}: mov 8(%rdi), %rax; mov (%rax), %rax; ret\n" for name in ("sound", "probe"))


@dataclass(frozen=True)
class To:
    """A reference to the DIE with this label."""

    label: object


Value = To | bytes | int | str


def leb128(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + leb128(number >> 7)


class Unit:
    """A unit of DWARF 4 in C++. It starts with the function `sound`, which loads `pair::second`."""

    def __init__(self) -> None:
        self.info = bytearray(struct.pack("<IHIB", 0, 4, 0, 8))
        self.shapes: dict[tuple[int, ...], int] = {}
        self.labels: dict[object, int] = {}
        self.references: list[tuple[int, object]] = []
        self.open("unit", name="by_hand.cc", language=CXX)
        self.add("base", "long", name="long", size=8)
        self.record("pair", [("first", "long", 0), ("second", "long", 8)], name="pair", size=16)
        self.open_function("sound", SOUND, "pair")
        self.close()

    def add(self, tag: str, label: object = None, /, **attributes: Value) -> None:
        self.write(tag, label, False, attributes)

    def open(self, tag: str, label: object = None, /, **attributes: Value) -> None:
        self.write(tag, label, True, attributes)

    def close(self, levels: int = 1) -> None:
        self.info += bytes(levels)

    def nest(self, tag: str, levels: int, **attributes: Value) -> None:
        start = len(self.info)
        self.open(tag, **attributes)
        self.info += self.info[start:] * (levels - 1)

    def record(self, label: object, members: list[tuple[str, object, int]], tag: str = "struct",
               **attributes: Value) -> None:
        self.open(tag, label, **attributes)
        for name, member_type, offset in members:
            self.add("member", name=name, type=To(member_type), offset=offset)
        self.close()

    def open_function(self, name: str, address: int, target: object) -> None:
        """Its parameter points to `target`."""
        self.add("pointer", (name, "pointer"), type=To(target))
        self.open("function", name, name=name, low_pc=address, length=FUNCTION_SIZE)
        self.add("parameter", name="p", type=To((name, "pointer")), location=IN_RDI)

    def write(self, tag: str, label: object, is_parent: bool, attributes: dict[str, Value]) -> None:
        self.labels[label] = len(self.info)
        forms = {To: FORM_REFERENCE, bytes: FORM_EXPRESSION, int: FORM_NUMBER, str: FORM_STRING}
        shape = [TAGS[tag], int(is_parent)]
        for name, value in attributes.items():
            shape += [ATTRIBUTES[name], FORM_ADDRESS if name == "low_pc" else forms[type(value)]]
        self.info += leb128(self.shapes.setdefault(tuple(shape), len(self.shapes) + 1))
        for name, value in attributes.items():
            if isinstance(value, To):
                self.references.append((len(self.info), value.label))
                self.info += bytes(4)
            elif isinstance(value, str):
                self.info += value.encode() + b"\0"
            elif isinstance(value, bytes):
                self.info += leb128(len(value)) + value
            else:
                self.info += struct.pack("<Q", value) if name == "low_pc" else leb128(value)

    def sections(self) -> dict[str, bytes]:
        info = self.info + b"\0"
        struct.pack_into("<I", info, 0, len(info) - 4)
        for position, label in self.references:
            struct.pack_into("<I", info, position, self.labels[label])
        abbreviations = b"".join(leb128(number) for shape, code in self.shapes.items()
                                 for number in (code, *shape, 0, 0))
        return {".debug_info": bytes(info), ".debug_abbrev": abbreviations + b"\0"}
