const all = (selector, root = document) => [...root.querySelectorAll(selector)];

// Clicks on a heading sort its table one way, then the other, and then put it back. Numbers start
// from the largest, and text from A.
for (const table of all("table")) {
  const body = table.tBodies[0];
  const original = [...body.rows];
  for (const heading of all("th", table)) {
    const isNumber = heading.classList.contains("number");
    const orders = isNumber ? ["descending", "ascending"] : ["ascending", "descending"];
    const compare = (a, b) =>
      isNumber ? a.dataset.key - b.dataset.key : a.textContent.localeCompare(b.textContent);
    heading.addEventListener("click", () => {
      const order = orders[orders.indexOf(heading.getAttribute("aria-sort")) + 1];
      for (const other of all("th", table)) other.removeAttribute("aria-sort");
      const rows = [...original];
      if (order) {
        heading.setAttribute("aria-sort", order);
        const [column, sign] = [heading.cellIndex, order === "ascending" ? 1 : -1];
        rows.sort((a, b) => sign * compare(a.cells[column], b.cells[column]));
      }
      for (const row of rows) body.append(row);
      heading.scrollIntoView({block: "nearest"});
    });
  }
}

for (const button of all(".more")) {
  button.addEventListener("click", () => {
    button.previousElementSibling.classList.remove("folded");
    button.remove();
  });
}

// The selection serves where the browser keeps the clipboard from the page.
for (const button of all(".copy")) {
  button.addEventListener("click", async () => {
    const source = button.nextElementSibling;
    getSelection().selectAllChildren(source);
    await navigator.clipboard.writeText(source.textContent);
    button.textContent = "Copied";
  });
}

// A card stays whole if its heading matches, and otherwise with the rows that do.
document.querySelector("input").addEventListener("input", (event) => {
  const wanted = event.target.value.trim().toLowerCase();
  const matches = (element) => element?.textContent.toLowerCase().includes(wanted);
  document.body.classList.toggle("searching", wanted !== "");
  for (const row of all("tbody tr")) {
    row.hidden = !matches(row) && !matches(row.closest("article")?.querySelector("h3 code"));
  }
  for (const card of all("article")) {
    card.hidden = !card.querySelector("tbody tr:not([hidden])") && !all("li", card).some(matches);
  }
  const count = all("tbody tr:not([hidden])").length;
  document.getElementById("found").textContent = wanted ? `Rows that match: ${count}` : "";
});
