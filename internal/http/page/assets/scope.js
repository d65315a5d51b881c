// The period and the currency that the figures cover.
import { $, setOptions, setText } from "./dom.js";
import { Feed } from "./feed.js";
import { periodName } from "./format.js";
import { change, route } from "./route.js";
import { status } from "./status.js";

let usual = ""; // the currency while the URL names none

export const daily = () => Boolean(status.answer?.daily);

export const calendar = new Feed({ card: $("calendar"), path: () => daily() && "/v1/daily?by=month", show() {} });

// The status counts only the orders that name a currency, so the choices come from the totals.
export const currencies = new Feed({
  card: $("scope"),
  path: () => status.answer && "/v1/results/address-totals/currencies",
  show(answer) {
    if (answer.currencies.some((row) => row.currency === usual)) return;
    usual = answer.currencies.toSorted((a, b) => b.orders - a.orders)[0]?.currency ?? "";
  },
});

// scope gives the parameters for a request, or null while they are not known. It always names a currency, even the only
// one, since a second may arrive at any moment.
export function scope() {
  if (!currencies.answer || daily() && !calendar.answer) return null;
  const currency = route.currency?.trim().toUpperCase() ?? usual;
  return daily() ? { from: route.from, to: route.to, currency } : { currency };
}

// subject changes when figures on show would be taken for another address's, period's or currency's.
export const subject = () => JSON.stringify([route.address, scope()]);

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
  for (const id of ["period", "from", "to"]) $(id).parentElement.hidden = !daily();
  if (daily()) {
    const period = `${route.from ?? ""}/${route.to ?? ""}`, offered = periods();
    setOptions($("period"), offered.some(([value]) => value === period) ? offered : [...offered, [period, "Custom"]], period);
  }
  const codes = [...new Set([...currencies.answer.currencies.map((row) => row.currency), chosen.currency])];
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
