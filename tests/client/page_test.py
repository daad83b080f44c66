"""The HTML report, in a real browser."""

import html
import json
import os
import re
import subprocess
import unittest
from typing import Any

from forgery import EXACT, USER, WEIGHT, PerfData
from shop import FIXTURES, CommandTest, address_of

# Runs after the page's own script, and leaves what it saw in the title.
PROBE = """<script>
const texts = (selector) => all(selector).filter((e) => e.offsetParent).map((e) => e.textContent);
const members = () => texts("article tbody td:first-child");
const seen = {types: texts("h3 code"), scripts: document.scripts.length, byShare: members()};
const offset = document.querySelectorAll("article th")[1];
for (const order of ["down", "up", "back"]) {
  offset.click();
  seen[order] = members();
}
seen.widths = Object.fromEntries(all(".warm").map(
    (cell) => [cell.firstChild.textContent, cell.getBoundingClientRect().width]));
seen.background = getComputedStyle(document.body).backgroundColor;

const search = document.querySelector("input");
for (const [key, text] of [["found", "M29"], ["again", ""]]) {
  search.value = text;
  search.dispatchEvent(new Event("input"));
  seen[key] = members();
}
seen.more = texts(".more");
for (const button of all(".more")) button.click();
seen.unfolded = members();
for (const details of all("details")) details.open = true;
seen.order = texts("pre");
seen.overflow = [document.documentElement, ...all(".scroll, .map")].map(
    (each) => each.scrollWidth - each.clientWidth);
seen.emptyButtons = texts("button").filter((text) => !text).length;

const canvas = document.createElement("canvas").getContext("2d");
const luminance = (colour) => {
  canvas.fillStyle = colour;
  canvas.fillRect(0, 0, 1, 1);
  const [r, g, b] = [...canvas.getImageData(0, 0, 1, 1).data].map((byte) => byte / 255).map(
      (c) => c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4);
  return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
};
seen.contrast = Math.min(...all(".cell:not(.unused)").map((cell) => {
  const style = getComputedStyle(cell);
  const ratio = luminance(style.color) / luminance(style.backgroundColor);
  return Math.max(ratio, 1 / ratio);
}));
document.title = JSON.stringify(seen);
</script>"""


class PageTest(CommandTest):
    def browse(self, page: str, *flags: str) -> Any:
        (self.folder / "page.html").write_text(page + PROBE)
        result = subprocess.run(
            ["chromium", "--headless", "--disable-gpu", "--disable-quic", "--no-first-run",
             "--disable-background-networking", "--disable-component-update", "--disable-sync",
             "--host-resolver-rules=MAP * ~NOTFOUND", f"--user-data-dir={self.folder}/browser",
             *(["--no-sandbox"] if os.geteuid() == 0 else []), *flags,
             "--dump-dom", (self.folder / "page.html").as_uri()],
            env=self.environment, capture_output=True, text=True, timeout=120, check=True)
        return json.loads(html.unescape(re.findall("<title>(.*)</title>", result.stdout)[0]))

    def test_it_sorts_draws_to_scale_and_keeps_names_as_text(self) -> None:
        source = self.folder / "shop.cc"
        source.write_text("struct script;\ntemplate <class> " + (FIXTURES / "shop.c").read_text()
                          .replace("struct item {", "struct vector {")
                          .replace("struct item", "vector<script>")
                          .replace("#define KEEP", '#define KEEP extern "C"'))
        shop = self.compile(source, "shop")
        self.call("prefetch", shop)
        profile = self.write_rows(shop, price=5, add=3, restock=2)
        page = self.call("report", profile, "--format", "html")
        self.assertNotRegex(page, r"https?:|src=")

        seen = self.browse(page)
        self.assertEqual((seen["types"], seen["scripts"]), (["vector<script>"], 2))
        self.assertEqual(seen["byShare"], ["price", "views", "stock[]"])
        self.assertEqual(seen["down"], ["views", "stock[]", "price"])
        self.assertEqual(seen["up"], seen["down"][::-1])
        self.assertEqual(seen["back"], seen["byShare"])
        self.assertAlmostEqual(seen["widths"]["stock[]"] / seen["widths"]["price"], 2, delta=0.1)
        dark = self.browse(page, "--blink-settings=preferredColorScheme=0")
        self.assertNotEqual(dark["background"], seen["background"])

    def test_a_large_struct_fits_a_narrow_window_and_nothing_vanishes(self) -> None:
        members = "".join(f"long m{n}; char pad{n}[24];" for n in range(30))
        (source := self.folder / "wide.c").write_text(
            f"struct wide {{ {members} int (*hook)({', '.join(['unsigned long'] * 40)}); }};"
            "long sum(volatile struct wide *w) { return "
            + "+".join(f"w->m{n}" for n in range(30)) + "; } int main(void) {}")
        program = self.compile(source, "wide", "-no-pie")
        perf = PerfData([("cpu/mem-loads/P", 4, 0x1cd), ("cycles:P", 0, 0)], WEIGHT).run(program)
        for row in self.rows("annotate", program, "sum"):
            for _ in range(30 - int(row["member"][1:]) if "member" in row else 0):
                perf.sample(int(row["address"], 16), 250, mode=USER | EXACT)
        perf.sample(address_of(program, "main"), 0, event=1)
        page = self.call("report", perf.write(self.folder / "wide.data"), "--format", "html")
        self.assertEqual(re.findall("<h2>(\\S+)", page), ["mem-loads", "cycles:P"])

        for scheme in 0, 1:
            seen = self.browse(page, "--window-size=600,800",
                               f"--blink-settings=preferredColorScheme={scheme}")
            self.assertEqual((len(seen["again"]), seen["more"], len(seen["unfolded"])),
                             (12, ["Show 18 more rows"], 30))
            self.assertEqual((seen["found"], seen["emptyButtons"]), (["m29"], 0))
            self.assertEqual(set(seen["overflow"]), {0})
            self.assertGreaterEqual(seen["contrast"], 4.5)
        (source := self.folder / "copied.c").write_text(f"struct wide {{ {seen['order'][0]} }};")
        self.compile(source, "copied.o", "-c", "-Werror")
        self.assertRegex(seen["order"][0],
                         r"(?s)^long int m0;.*char pad29\[24\];.*int \(\*hook\)\(")


if __name__ == "__main__":
    unittest.main()
