// The four overall figures, of all addresses or of one.
import { withQuery } from "./api.js";
import { $, setText } from "./dom.js";
import { Feed } from "./feed.js";
import { addressFigures, figure, sum } from "./format.js";
import { route, view } from "./route.js";
import { currency, daily, scope, subject } from "./scope.js";
import { measure } from "./table.js";

function path() {
  if (!scope()) return null;
  // The first row is the largest, which gives the bars of every page one scale.
  if (view() === "overview") return withQuery("/v1/addresses", { ...scope(), sort: measure().name, limit: 1 });
  if (view() !== "address") return null;
  const asked = { ...scope(), address: route.address };
  return daily() ? withQuery("/v1/daily", { ...asked, by: "month" }) : withQuery("/v1/results/address-totals", asked);
}

function overall(answer) {
  if (answer.series) return sum(route.from || route.to ? answer.overall : [...answer.overall, ...answer.undated]);
  return answer.overall;
}

new Feed({
  card: $("figures"), path, subject,
  show(answer) {
    const sums = overall(answer), texts = addressFigures.map((column) => figure(sums, column, currency()));
    ["money", "orders", "paid", "refund"].forEach((id, i) => setText($(id), texts[i]));
    const characters = Math.max(...texts.map((text) => text.length));
    $("figures").style.setProperty("--characters", characters);
    $("figures").classList.toggle("long", characters > 16);
    if (answer.addresses) $("totals").style.setProperty("--peak", Math.max(0, answer.addresses[0]?.[measure().name] ?? 0) || 1);
  },
});
