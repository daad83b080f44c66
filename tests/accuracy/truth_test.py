"""The verdicts, on records like those that the compilers leave for this source:

struct list { struct list *next, *prev; };
struct task { int pid; struct list children, siblings; union { long n; void *p; } u; char raw[8]; };
"""

import unittest

from truth import Truth, encode, record_key

HOLDINGS = [("task", "children", "list"), ("task", "siblings", "list"), ("task", "u", "{n;p;}"),
            ("task", "raw", "bytes"), ("{n;p;}", "|n", "{n;p;}"), ("{n;p;}", "|p", "{n;p;}")]
CHILDREN_NEXT = ("task", "children.next", "next", "next", "children")
BARE_NEXT = ("list", "next", "next", "next", "")
UNION_ARM = ("task", "u.p", "p", "n,p", "u")


def verdict(access: tuple[str, ...], type_name: str, member: str, kind: str = "data") -> str:
    records = [encode(0, "H", *held) for held in HOLDINGS] + [encode(0x10, "A", *access)]
    truth = Truth(b"".join(records), "children\n")
    return truth.verdict(truth.by_end[0x10], kind, type_name, member)


class VerdictTest(unittest.TestCase):
    def test_the_same_path_or_one_from_further_out_is_right(self) -> None:
        self.assertEqual(verdict(CHILDREN_NEXT, "struct task", "children.next"), "right")
        self.assertEqual(verdict(CHILDREN_NEXT, "struct rq", "all[].children.next"), "right")
        self.assertEqual(verdict(BARE_NEXT, "struct task", "siblings.next"), "right")

    def test_losing_the_enclosing_member_is_inner(self) -> None:
        self.assertEqual(verdict(CHILDREN_NEXT, "struct list", "next"), "inner")

    def test_another_union_arm_is_arm(self) -> None:
        self.assertEqual(verdict(UNION_ARM, "struct task", "u.n"), "arm")

    def test_something_around_the_member_is_vague(self) -> None:
        self.assertEqual(verdict(CHILDREN_NEXT, "struct task", "children"), "vague")
        self.assertEqual(verdict(CHILDREN_NEXT, "struct task", ""), "vague")
        self.assertEqual(verdict(BARE_NEXT, "struct task", "raw[0]"), "vague")

    def test_another_member_parent_or_kind_is_wrong(self) -> None:
        self.assertEqual(verdict(CHILDREN_NEXT, "struct task", "children.prev"), "wrong")
        self.assertEqual(verdict(CHILDREN_NEXT, "struct task", "siblings.next"), "wrong")
        self.assertEqual(verdict(BARE_NEXT, "struct task", "pid"), "wrong")
        self.assertEqual(verdict(BARE_NEXT, "", "", kind="spill"), "wrong")

    def test_no_answer_is_none(self) -> None:
        self.assertEqual(verdict(BARE_NEXT, "", "", kind=""), "none")

    def test_a_member_that_the_dwarf_never_mentions_is_not_known(self) -> None:
        record = encode(0x10, "A", "stream", "buffer_end", "buffer_end", "buffer_end", "")
        self.assertIn(0x10, Truth(record, "buffer_end\n").by_end)
        self.assertNotIn(0x10, Truth(record, "other\n").by_end)

    def test_records_go_by_their_bare_name(self) -> None:
        self.assertEqual(record_key("struct task"), "task")
        self.assertEqual(record_key("std::vector<std::pair<int, a::b> >"), "vector")


if __name__ == "__main__":
    unittest.main()
