// The period and the currency that the figures cover.
import { get } from "./api.js";
import { $, setOptions, setText } from "./dom.js";
import { Feed } from "./feed.js";
import { periodName } from "./format.js";
import { change, route } from "./route.js";
import { status } from "./status.js";
import { tally } from "./tallies.js";

let usual = ""; // the currency while the URL names none

export const daily = () => Boolean(status.answer?.daily);

export const calendar = new Feed({ card: $("calendar"), path: () => daily() && "/v1/daily?by=month", show() {} });

// The status counts only the orders that name a currency, so the choices come from the totals. A tally has its own, since
// a line need not be in its order's currency.
const currenciesPath = () => `${tally()?.path ?? "/v1/results/address-totals"}/currencies`;
const size = (row) => row.orders ?? row.lines;
const currencies = new Feed({
  card: $("scope"),
  path: () => status.answer && currenciesPath(),
  load: async (path, signal) => ({ ...await get(path, signal), path }),
  show(answer) {
    if (answer.currencies.some((row) => row.currency === usual)) return;
    usual = answer.currencies.toSorted((a, b) => size(b) - size(a))[0]?.currency ?? "";
  },
});

// offered gives the sums in each currency, or null while those of this view are not known.
export const offered = () => currencies.answer?.path === currenciesPath() ? currencies.answer.currencies : null;

// Only the built-in totals have a choice of days.
const hasPeriods = () => daily() && !route.tally;

// scope gives the parameters for a request, or null while they are not known. It always names a currency, even the only
// one, since a second may arrive at any moment.
export function scope() {
  if (!offered() || route.tally && !tally() || hasPeriods() && !calendar.answer) return null;
  const currency = route.currency?.trim().toUpperCase() ?? usual;
  return hasPeriods() ? { from: route.from, to: route.to, currency } : { currency };
}

// subject changes when figures on show would be taken for another tally's, row's, address's, period's or currency's.
export const subject = () => JSON.stringify([tally()?.columns, route.tally, route.row, route.address, scope()]);

function periods() {
  const months = [...new Set(calendar.answer.series.map((row) => row.period))].sort().reverse();
  const lastDay = (month) => new Date(Date.UTC(month.slice(0, 4), month.slice(5), 0)).getUTCDate();
  return [["/", "All time"], ...[...Map.groupBy(months, (month) => month.slice(0, 4))].flatMap(([year, within]) =>
    [[`${year}-01-01/${year}-12-31`, `All of ${year}`], ...within.map((month) => [`${month}-01/${month}-${lastDay(month)}`, periodName(month)])])];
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
  setOptions($("currency"), codes.map((currency) => [currency, currency || "No currency"]), chosen.currency);
  $("currency-choice").hidden = codes.length < 2;
  // A shared link must show the same currency, whichever has the most orders by then.
  if (codes.length > 1 && route.currency === null) change({ currency: usual }, { replace: true });
}

$("period").onchange = () => {
  const [from, to] = $("period").value.split("/");
  change({ from: from || null, to: to || null, by: null, page: null });
};
$("currency").onchange = () => change({ currency: $("currency").value, page: null });
for (const end of ["from", "to"]) {
  let typing = false; // each digit of a year is a change, and only the first earns a step of Back
  const follow = () => { if ($(end).value !== (route[end] ?? "")) $(end).value = route[end] ?? ""; };
  $(end).onchange = () => {
    change({ [end]: $(end).value || null, page: null }, { replace: typing });
    typing = true;
  };
  $(end).onblur = () => { typing = false; };
  addEventListener("route", follow);
  follow();
}
