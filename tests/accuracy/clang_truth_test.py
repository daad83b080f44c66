"""The clang check, on a program that is small enough to know every answer."""

import tempfile
import unittest
from pathlib import Path

import clang_truth
import sites
from debian import shell
from truth import Truth

SOURCE = """
struct list { struct list *next, *prev; };
typedef struct { long id; int count, limit; } Pool;
struct task { int pid; struct list children; union { long n; void *p; } u; Pool pool; };
struct list *last_child(struct task *t) { return t->children.prev; }
void count(Pool *p) { p->count++; }
long unknown(struct task *t, long *plain) { return t->u.n + *plain; }
int shared_slots(struct task *t, void (*fill)(long *)) {
  { long a[8]; fill(a); }
  { long b[9]; fill(b); }
  return t->pool.limit;
}
int main(void) { return 0; }
"""


class ClangTruthTest(unittest.TestCase):
    def test_each_struct_member_is_recorded_at_its_instruction(self) -> None:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            program = folder / "program"
            (folder / "program.c").write_text(SOURCE)
            clang_truth.build(["-O2", "-g", f"{program}.c", "-o", str(program)], folder)
            shell(f"objcopy --dump-section .yardstick={folder}/truth {program} {folder}/copy")
            truth = Truth.read(folder / "truth", program)
            if "X86-64" not in shell(f"readelf -h {program}"):
                self.skipTest("the expected instructions are x86-64's")
            text = {site.end: site.text for site in sites.scan(program, "amd64")}
        self.assertEqual(
            [(text[end].split("(")[0], access.record, access.written)
             for end, access in sorted(truth.by_end.items())],
            [("mov 0x10", "task", "children.prev"), ("incl 0x8", "{id;count;limit;}", "count"),
             ("mov 0x2c", "task", "pool.limit")])


if __name__ == "__main__":
    unittest.main()
