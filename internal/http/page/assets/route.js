// What the user has chosen lives in the URL, and nowhere else.
import { withQuery } from "./api.js";

const names = ["view", "tally", "row", "address", "order", "q", "sort", "dir", "page", "from", "to", "currency", "by", "cause", "letter"];
const allowed = {
  view: /^(letters|load|pipeline)$/, dir: /^(asc|desc)$/, by: /^(day|month)$/,
  page: /^[1-9]\d{0,5}$/, currency: /^/, // a blank currency is that of the orders that name none
};

// route has each of the names, null where the URL has none or nonsense.
export const route = {};

function read() {
  const query = new URLSearchParams(location.search);
  for (const name of names) route[name] = query.has(name) && (allowed[name] ?? /\S/).test(query.get(name)) ? query.get(name) : null;
}
read();

export function view() {
  if (route.order) return "order";
  if (route.letter) return "letter";
  if (route.tally) return route.row ? "row" : "tally";
  return route.address ? "address" : route.view ?? "overview";
}

// link leads to another view, with the same period and currency. The search and the sorting belong to one table, that of
// the addresses or of a tally, so they go along only within it, and are there again on the way back.
export function link(target) {
  const { from, to, currency, by, q, sort, dir } = route;
  const ofTable = (target.tally ?? null) === route.tally ? { q, sort, dir } : {};
  return withQuery("/", { ...target, ...ofTable, from, to, currency, by, ...target });
}

export function visit(url, { replace = false } = {}) {
  history[replace || url === location.pathname + location.search ? "replaceState" : "pushState"](null, "", url);
  arrive();
}

// change alters some choices and keeps the others.
export const change = (choices, how) => visit(withQuery("/", { ...route, ...choices }), how);

function arrive() {
  read();
  dispatchEvent(new Event("route"));
}

addEventListener("popstate", arrive);
addEventListener("click", (event) => {
  const anchor = event.target.closest("a[href^='/']");
  if (!anchor || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  visit(anchor.getAttribute("href"));
});
