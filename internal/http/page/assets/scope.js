// The period and the currency that the figures cover.
import { get } from "./api.js";
import { $, setOptions, setText } from "./dom.js";
import { Feed } from "./feed.js";
import { daysOf, periodName } from "./format.js";
import { change, route } from "./route.js";
import { dailyTotals, results, tally } from "./tallies.js";

let usual = ""; // the currency while the URL names none

export const currency = () => route.currency?.trim().toUpperCase() ?? usual;

export const daily = () => Boolean(dailyTotals());

export const calendar = new Feed({ card: $("calendar"), path: () => daily() && "/v1/daily?by=month", show() {} });

// The status counts only the orders that name a currency, so the choices come from the totals. A tally has its own, since
// a line need not be in its order's currency.
const currenciesPath = () => `${tally()?.path ?? "/v1/results/address-totals"}/currencies`;
const size = (row) => row.orders ?? row.lines;
const currencies = new Feed({
  card: $("scope"),
  path: () => results.answer && currenciesPath(),
  load: async (path, signal) => ({ ...await get(path, signal), path }),
  show(answer) {
    if (usual && answer.currencies.some((row) => row.currency === usual)) return;
    // Of two with as many orders, one that has a name goes first.
    usual = answer.currencies.toSorted((a, b) => size(b) - size(a) || !a.currency - !b.currency)[0]?.currency ?? "";
  },
});

// offered gives the sums in each currency, or null while those of this view are not known.
export const offered = () => currencies.answer?.path === currenciesPath() ? currencies.answer.currencies : null;

// Only the built-in totals have a choice of days.
export const hasPeriods = () => daily() && !route.tally;

// scope gives the parameters for a request, or null while they are not known. It always names a currency, even the only
// one, since a second may arrive at any moment.
export function scope() {
  if (!offered() || route.tally && !tally() || hasPeriods() && !calendar.answer) return null;
  return hasPeriods() ? { from: route.from, to: route.to, currency: currency() } : { currency: currency() };
}

// subject changes when figures on show would be taken for another tally's, row's, address's, period's or currency's.
export const subject = () => JSON.stringify([tally()?.columns, route.tally, route.row, route.address, scope()]);

function periods() {
  const months = [...new Set(calendar.answer.series.map((row) => row.period))].sort().reverse();
  const option = (month) => [`${daysOf(month).from}/${daysOf(month).to}`, periodName(month)];
  return [["/", "All time"], ...[...Map.groupBy(months, (month) => month.slice(0, 4))].flatMap(([year, within]) =>
    [[`${year}-01-01/${year}-12-31`, `All of ${year}`], ...within.map(option)])];
}

export function showScope() {
  const chosen = scope();
  for (const element of document.querySelectorAll(".unit")) setText(element, chosen?.currency ?? "");
  $("choices").hidden = !chosen;
  if (!chosen) return;
  for (const id of ["period", "from", "to"]) $(id).parentElement.hidden = !hasPeriods();
  if (hasPeriods()) {
    const period = `${route.from ?? ""}/${route.to ?? ""}`, known = periods();
    setOptions($("period"), known.some(([value]) => value === period) ? known : [...known, [period, "Custom"]], period);
  }
  const codes = [...new Set([...offered().map((row) => row.currency), chosen.currency])];
  setOptions($("currency"), codes.map((code) => [code, code || "No currency"]), chosen.currency);
  $("currency-choice").hidden = codes.length < 2;
  // A shared link must show the same currency, whichever has the most orders by then.
  if (codes.length > 1 && route.currency === null) change({ currency: usual }, { replace: true });
}

$("period").onchange = () => {
  const [from, to] = $("period").value.split("/");
  change({ from: from || null, to: to || null, by: null, page: null });
};
$("currency").onchange = () => change({ currency: $("currency").value, page: null });

// A date field reports each key as a change, so on the way to 2026 it passes the years 2, 20 and 202. Those are never
// asked for. A period that ends before it starts may be half typed too, so it waits for a pause.
for (const end of ["from", "to"]) {
  const field = $(end);
  let typing = false; // only the first change earns a step of Back
  let pause;
  const follow = () => { if (field.value !== (route[end] ?? "")) field.value = route[end] ?? ""; };
  const apply = () => {
    change({ [end]: field.value || null, page: null }, { replace: typing });
    typing = document.activeElement === field;
  };
  field.onchange = () => {
    clearTimeout(pause);
    if (field.validity.rangeUnderflow) return;
    const { from, to } = { ...route, [end]: field.value };
    if (from && to && from > to) pause = setTimeout(apply, 1500);
    else apply();
  };
  field.onblur = () => {
    typing = false;
    if (field.validity.rangeUnderflow) follow();
  };
  addEventListener("route", () => {
    clearTimeout(pause);
    follow();
  });
  follow();
}
