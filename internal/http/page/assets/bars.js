// The top rows of a tally that does not go by time.
import { withQuery } from "./api.js";
import { $, fill, setText } from "./dom.js";
import { Feed } from "./feed.js";
import { figure, heading } from "./format.js";
import { view } from "./route.js";
import { currency, scope, subject } from "./scope.js";
import { measure } from "./table.js";
import { rowLink, tally } from "./tallies.js";

const card = $("top-rows"), list = card.querySelector("ol");

new Feed({
  card, subject, rows: list,
  path: () => view() === "tally" && scope() && !tally().period && withQuery(tally().path, { ...scope(), sort: measure().name, limit: 8 }),
  show({ rows }) {
    const { name } = measure(), label = (row) => tally().by.map((column) => row[column]).join(" · ");
    setText(card.querySelector("h3"), `Top by ${heading(name).toLowerCase()}`);
    fill(list, "li", ["span", "span.bar", "span.number"], rows.map((row) => [{ text: label(row), href: rowLink(row) }, "", figure(row, measure(), currency())]));
    rows.forEach((row, i) => list.children[i].style.setProperty("--size", rows[0][name] > 0 ? Math.max(0, row[name] / rows[0][name]) : 0));
  },
});
