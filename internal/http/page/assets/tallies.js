// The pipeline's tallies, and the one that the URL names. The other cards show a tally from its columns alone.
import { $, fill, setText } from "./dom.js";
import { Feed } from "./feed.js";
import { heading, isPeriod } from "./format.js";
import { link, route, view } from "./route.js";

const onOverview = ["address-totals", "daily-totals"];

export const results = new Feed({ card: $("tallies"), path: () => "/v1/results", show() {} });

// tally gives the chosen tally, or null if none is chosen or it is not known.
export function tally() {
  const found = route.tally && results.answer?.results.find((result) => result.by && result.name === route.tally);
  if (!found) return null;
  const by = found.by.filter((name) => name !== "currency"), figures = found.columns.filter((column) => column.kind !== "text");
  const counted = figures.find((column) => column.kind === "count"), amount = figures.find((column) => column.kind === "amount");
  return { ...found, by, figures, counted, amount, measure: amount ?? counted, period: by.find(isPeriod), path: `/v1/results/${found.name}` };
}

export const dailyTotals = () => results.answer?.results.find((result) => result.name === "daily-totals");

// zone is the one that times are shown in: the chosen tally's, or else that of the days, or of any tally by time.
export const zone = () => tally()?.zone ?? dailyTotals()?.zone ?? results.answer?.results.find((result) => result.zone)?.zone ?? "UTC";

// rowLink leads to the orders behind a row.
export const rowLink = (row) => link({ tally: route.tally, row: String(new URLSearchParams(tally().by.map((name) => [name, row[name]]))) });

// rowValues gives the chosen row as pairs of a column and its value.
export const rowValues = () => [...new URLSearchParams(route.row ?? "")];

export function showTallies() {
  const own = results.answer?.results.filter((result) => result.by && !onOverview.includes(result.name)) ?? [];
  const list = $("tallies").querySelector("ul"), chosen = tally();
  $("tallies").hidden = own.length === 0 && !route.tally;
  fill(list, "li", ["span"], [
    [{ text: "Overview", href: link({}) }],
    ...own.map(({ name, filling }) => [{ text: heading(name) + (filling ? " (filling)" : ""), href: link({ tally: name }) }]),
  ]);
  list.querySelectorAll("a").forEach((anchor, i) => {
    anchor.ariaCurrent = (i === 0 ? view() === "overview" : own[i - 1].name === route.tally) ? "page" : null;
  });
  $("filling").hidden = !chosen?.filling;
  $("tally-files").hidden = !chosen;
  if (!chosen) return;
  setText($("tally-files").firstElementChild, heading(chosen.name));
  for (const button of $("tally-files").querySelectorAll("button")) button.dataset.path = `/v1/downloads/${chosen.name}.${button.value}`;
}

// isMissing says that the URL names a tally that the pipeline does not have.
export const isMissing = () => Boolean(route.tally && results.answer && !tally());
