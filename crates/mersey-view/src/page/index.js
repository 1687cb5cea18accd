const body = document.querySelector("tbody"), form = document.querySelector("form");
const rows = [...body.rows], selects = [...form.querySelectorAll("select")];
const cell = (row, column) => row.cells[column].textContent;
const field = id => document.getElementById(id).value;

for (const select of selects) {
  const values = new Set(rows.map(row => cell(row, select.dataset.column)).filter(Boolean));
  select.append(new Option("any", ""), ...[...values].sort().map(value => new Option(value)));
}

function filter() {
  for (const row of rows) {
    const size = Number(cell(row, 2));
    row.hidden = !cell(row, 0).toLowerCase().includes(field("name").toLowerCase())
      || size < Number(field("least")) || size > Number(field("most") || Infinity)
      || selects.some(select => select.value && select.value !== cell(row, select.dataset.column));
  }
  form.querySelector("output").value = `${rows.filter(row => !row.hidden).length} of ${rows.length}`;
}
form.addEventListener("input", filter);
form.addEventListener("submit", event => event.preventDefault());
filter();

const heads = [...document.querySelectorAll("th")], order = new Intl.Collator("en", { numeric: true });
heads.forEach((head, column) => head.addEventListener("click", () => {
  const sign = head.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  heads.forEach(other => other.removeAttribute("aria-sort"));
  head.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  rows.sort((a, b) => sign * order.compare(cell(a, column), cell(b, column))).forEach(row => body.append(row));
}));
