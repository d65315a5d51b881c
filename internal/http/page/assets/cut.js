// A table's first column stays in view while the others scroll under it. A row whose number has lost its first digits
// that way is marked, so that 544,907.63 shows as …907.63 and is not taken for a smaller amount.
function isCut(row) {
  const edge = row.cells[0].getBoundingClientRect().right, digits = new Range();
  return [...row.querySelectorAll("td.number")].some((cell) => {
    digits.selectNodeContents(cell);
    const { left, right } = digits.getBoundingClientRect();
    return left < edge && edge < right;
  });
}

export function markCutNumbers() {
  for (const frame of document.querySelectorAll(".scrolls")) {
    const rows = [...frame.querySelectorAll("tr")], scrolled = frame.scrollLeft > 0;
    const cut = rows.map((row) => scrolled && isCut(row)); // all are measured first, so the page is laid out only once
    rows.forEach((row, i) => row.classList.toggle("cut", cut[i]));
  }
}

for (const frame of document.querySelectorAll(".scrolls")) frame.addEventListener("scroll", markCutNumbers);
