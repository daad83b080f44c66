"""The HTML report, in a real browser."""

import html
import json
import os
import re
import subprocess
import unittest
from typing import Any

from shop import FIXTURES, CommandTest

# Runs after the page's own script, and leaves what it saw in the title.
PROBE = """<script>
const texts = (selector) => [...document.querySelectorAll(selector)].map((e) => e.textContent);
const members = () => texts("article tbody td:first-child");
const seen = {types: texts("h3 .code"), scripts: document.scripts.length, byShare: members()};
const offset = document.querySelectorAll("article th")[1];
offset.click();
seen.down = members();
offset.click();
seen.up = members();
seen.widths = Object.fromEntries([...document.querySelectorAll(".warm")].map(
    (cell) => [cell.firstChild.textContent, cell.getBoundingClientRect().width]));
seen.background = getComputedStyle(document.body).backgroundColor;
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
        self.assertEqual(seen["byShare"], ["price", "views", "stock[2]"])
        self.assertEqual(seen["down"], ["views", "stock[2]", "price"])
        self.assertEqual(seen["up"], seen["down"][::-1])
        self.assertAlmostEqual(seen["widths"]["price"] / seen["widths"]["stock[2]"], 2, delta=0.1)
        dark = self.browse(page, "--blink-settings=preferredColorScheme=0")
        self.assertNotEqual(dark["background"], seen["background"])


if __name__ == "__main__":
    unittest.main()
