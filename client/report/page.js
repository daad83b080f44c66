// A click on a heading sorts its table: numbers from the largest down, text from A.
for (const heading of document.querySelectorAll("th")) {
  heading.addEventListener("click", () => {
    const isNumber = heading.classList.contains("number");
    const was = heading.getAttribute("aria-sort");
    const ascending = was ? was === "descending" : !isNumber;
    for (const other of heading.parentNode.cells) other.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", ascending ? "ascending" : "descending");

    const compare = (a, b) =>
      isNumber ? a.dataset.key - b.dataset.key : a.textContent.localeCompare(b.textContent);
    const column = heading.cellIndex;
    const body = heading.closest("table").tBodies[0];
    const rows = [...body.rows].sort(
      (a, b) => compare(a.cells[column], b.cells[column]) * (ascending ? 1 : -1));
    for (const row of rows) body.append(row);
  });
}
