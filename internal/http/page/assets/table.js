// The table of addresses, or of a tally's rows, with its search and its sorting.
import { withQuery } from "./api.js";
import { $, fillTable, setText } from "./dom.js";
import { Feed } from "./feed.js";
import { addressFigures, average, figure, heading } from "./format.js";
import { pager, paging } from "./pager.js";
import { change, link, route, view } from "./route.js";
import { currency, scope, subject } from "./scope.js";
import { rowLink, tally } from "./tallies.js";

const card = $("addresses"), table = $("totals"), turn = pager(card);
const addresses = { path: "/v1/addresses", by: ["address"], figures: addressFigures, measure: addressFigures[0] };
const listed = () => tally() ?? addresses;

function sort() {
  const { by, figures, measure, period } = listed();
  return [...by, ...figures.map(({ name }) => name)].includes(route.sort) ? route.sort : period ?? measure.name;
}
const usualDirection = (column) => listed().by.includes(column) && column !== listed().period ? "asc" : "desc";
const direction = () => route.dir ?? usualDirection(sort());

// measure is the column that the bars show.
export const measure = () => listed().figures.find(({ name }) => name === sort()) ?? listed().measure;

function showRows(rows, overall) {
  const { by, figures, amount, counted } = listed();
  const columns = [
    ...by.map((name) => ({ title: heading(name), sort: name, text: true })),
    ...figures.map(({ name }) => ({ title: heading(name), sort: name })),
    ...amount ? [{ title: `${heading(amount.name)} per ${counted.name.slice(0, -1)}` }] : [],
  ];
  const numbers = (row) => [
    ...figures.map((column) => figure(row, column, currency())),
    ...amount ? [average(row[amount.name], row[counted.name], currency())] : [],
  ];
  const names = (row) => by.map((name, i) => i ? row[name] : { text: row[name], href: route.tally ? rowLink(row) : link({ address: row.address }) });
  const sum = overall && [route.q ? "All matches" : "All rows", ...by.slice(1).fill(""), ...numbers(overall)];
  fillTable(table, columns, rows.map((row) => [...names(row), ...numbers(row)]), sum ? [sum] : []);
  rows.forEach((row, i) => table.tBodies[0].rows[i].style.setProperty("--size", row[measure().name]));
  table.classList.toggle("bars", !route.tally);
  table.classList.toggle("timed", by[0] === listed().period);
  for (const button of table.querySelectorAll("[data-sort]")) button.parentElement.ariaSort = button.dataset.sort === sort() ? `${direction()}ending` : null;
}

const inView = () => ["overview", "tally"].includes(view());

new Feed({
  card, rows: table, subject,
  path: () => inView() && scope() && withQuery(listed().path, { ...scope(), q: route.q, sort: sort(), order: direction(), ...paging() }),
  show(answer) {
    if (!turn(answer.count)) return;
    setText(card.querySelector(".nothing"), route.q ? `No ${route.tally ? "row" : "address"} here contains “${route.q.trim()}”.` : "No orders here.");
    showRows(answer.rows ?? answer.addresses, (route.q || route.tally) && answer.count > 1 && answer.overall);
  },
});

table.onclick = (event) => {
  const column = event.target.dataset.sort, reversed = direction() === "asc" ? "desc" : "asc";
  if (column) change({ sort: column, dir: column === sort() ? reversed : usualDirection(column), page: null });
};

let typing;
function search(event) {
  clearTimeout(typing);
  if (event.isComposing) return; // an input method's letters are not yet the text
  const q = $("search").value.trim() ? $("search").value : null;
  // A search is one step of Back, however many letters it has.
  typing = setTimeout(() => change({ q, page: null }, { replace: route.q !== null && q !== null }), 120);
}
$("search").addEventListener("input", search);
$("search").addEventListener("compositionend", search);

let followed = null;
function follow() {
  if (route.q !== followed && $("search").value.trim() !== (route.q ?? "").trim()) $("search").value = route.q ?? "";
  if (!inView()) clearTimeout(typing);
  followed = route.q;
  setText(card.querySelector("h3"), route.tally ? "Rows" : "Addresses");
  $("search").placeholder = $("search").ariaLabel = route.tally ? "Search rows" : "Search addresses";
}
addEventListener("route", follow);
follow();

addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.ctrlKey || event.metaKey || event.target.matches("input, select") || !$("search").checkVisibility()) return;
  event.preventDefault();
  $("search").focus();
});
