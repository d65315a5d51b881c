// Money and orders over time, as bars and as a table. Floats only place the bars; every figure shown is exact.
import { withQuery } from "./api.js";
import { $, fillTable, setText } from "./dom.js";
import { Feed } from "./feed.js";
import { addressFigures, count, daysOf, figure, heading, money, periodName } from "./format.js";
import { change, route, view } from "./route.js";
import { calendar, currency, daily, scope, subject } from "./scope.js";
import { tally } from "./tallies.js";

const compact = new Intl.NumberFormat("en-US", { notation: "compact", maximumSignificantDigits: 3 });
const mostPeriods = 1000; // that one request gives
const builtIn = { figures: addressFigures, measure: addressFigures[0], counted: addressFigures[1] };
let charted = builtIn;
let series = []; // each has a period, its place in time, and the row of figures
let slots = 1;
let hovered = null; // the period under the mouse
let picked = null; // the period that was tapped or clicked, which stays when the pointer leaves
let drawn = null; // the subject of the chart on show

// ordinal numbers the periods of one kind without gaps. An hour has its offset, so the one that repeats has two numbers.
function ordinal(period) {
  const year = period.slice(0, 4);
  if (period.includes("T")) return Date.parse(period) / 3600000;
  // The fourth of January is always in the first week, and the days count from a Thursday.
  if (period.includes("W")) return Math.floor((ordinal(`${year}-01-04`) + 3) / 7) + Number(period.slice(6));
  if (period.length === 4) return Number(year);
  return period.length === 7 ? 12 * year + Number(period.slice(5)) : Date.parse(period) / 86400000;
}
const slot = (row) => row.place - series[0].place;
const by = () => route.by ?? (ordinal(route.to ?? calendar.answer.last) - ordinal(route.from ?? calendar.answer.first) > 125 ? "month" : "day");

function roundUp(value) {
  if (value <= 0) return 0;
  const power = 10 ** Math.floor(Math.log10(value));
  return power * [1, 1.5, 2, 3, 4, 5, 6, 8, 10, 15].find((factor) => factor * power >= value);
}

function draw(plot, { name }) {
  const values = series.map(({ figures }) => Number(figures[name]));
  setText(plot.previousElementSibling.querySelector(".name"), heading(name));
  const low = 0 - roundUp(-values.reduce((a, b) => Math.min(a, b))), high = roundUp(values.reduce((a, b) => Math.max(a, b))) || (low ? 0 : 1);
  const y = (value) => 100 * (high - value) / (high - low), width = Math.min(0.76, slots / 14);
  plot.querySelector("svg").setAttribute("viewBox", `0 0 ${slots} 100`);
  plot.querySelector("path").setAttribute("d", series.map((row, i) => `M${slot(row) + (1 - width) / 2} ${y(0)}V${y(values[i])}h${width}V${y(0)}z`).join(""));
  [high, low].forEach((value, i) => setText(plot.firstElementChild.children[i], compact.format(value)));
}

function tabulate() {
  const columns = [{ title: "Period", text: true }, ...charted.figures.map(({ name }) => ({ title: heading(name) }))];
  fillTable($("periods"), columns, $("as-table").open ? series.map((row) => [row.period, ...charted.figures.map((column) => figure(row.figures, column, currency()))]) : []);
}

function readout({ period, figures }) {
  const { measure, counted } = charted, n = figures[counted.name];
  const amount = measure.kind === "amount" ? `${figure(figures, measure, currency())} · ` : "";
  return `${periodName(period)}: ${amount}${count(n)} ${n === 1 ? counted.name.slice(0, -1) : counted.name}`;
}

function point() {
  const rowOf = (period) => series.find((row) => row.period === period), row = rowOf(hovered) ?? rowOf(picked);
  $("only-period").hidden = !rowOf(picked) || charted !== builtIn || series.length === 1;
  if (!$("only-period").hidden) {
    $("only-period").href = withQuery("/", { ...route, ...daysOf(picked), by: null, page: null });
    setText($("only-period"), `Show only ${periodName(picked)}`);
  }
  setText($("readout"), row ? readout(row) : "");
  for (const band of $("plots").querySelectorAll("rect")) {
    band.setAttribute("x", row ? slot(row) : 0);
    band.setAttribute("width", row ? 1 : 0);
  }
}

function showSeries(rows, column, notes) {
  series = rows.map((figures) => ({ period: figures[column], place: ordinal(figures[column]), figures })).sort((a, b) => a.place - b.place);
  setText($("chart-notes"), notes);
  $("no-series").hidden = series.length > 0;
  $("drawn").hidden = series.length === 0;
  if (series.length === 0) return;
  slots = slot(series.at(-1)) + 1;
  draw($("plot-total"), charted.measure);
  draw($("plot-orders"), charted.counted);
  $("plot-orders").hidden = $("plot-orders").previousElementSibling.hidden = charted.measure === charted.counted;
  $("plots").querySelector(".unit").hidden = charted.measure === charted.counted || charted.measure.name === "quantity";
  [series[0], series.at(-1)].forEach((row, i) => setText($("ends").children[i], i && slots === 1 ? "" : periodName(row.period)));
  $("ends").style.setProperty("--slots", slots);
  if (drawn !== subject()) picked = null;
  drawn = subject();
  point();
  tabulate();
}

function showDaily(answer) {
  for (const button of $("by").children) button.ariaPressed = String(button.dataset.by === answer.by);
  const [undated] = answer.undated;
  const remark = undated ? ` Orders with no date are in no period: ${count(undated.orders)}, for ${money(undated.total, currency())}.` : "";
  showSeries(answer.series, "period", `Days are those of ${answer.zone}.${remark}`);
}

function showTally({ rows, count: all }) {
  const { period, zone, counted } = charted, undated = rows.find((row) => row[period] === "(none)");
  const remark = undated ? ` ${heading(counted.name)} with no date are in no period: ${count(undated[counted.name])}.` : "";
  const cut = all > mostPeriods ? ` The chart has the latest ${count(mostPeriods)}.` : "";
  showSeries(rows.filter((row) => row !== undated), period, `${heading(period)}s are those of ${zone}.${cut}${remark}`);
}

function path() {
  if (!scope()) return null;
  const period = view() === "tally" && tally().period;
  if (period) return withQuery(tally().path, { ...scope(), by: period, sort: period, order: "desc", limit: mostPeriods });
  return ["overview", "address"].includes(view()) && daily() && withQuery("/v1/daily", { ...scope(), by: by(), address: route.address });
}

new Feed({
  card: $("chart"), subject, rows: $("periods"), path,
  show(answer) {
    charted = tally() ?? builtIn;
    (answer.series ? showDaily : showTally)(answer);
  },
});

for (const button of $("by").children) button.onclick = () => change({ by: button.dataset.by });
$("as-table").ontoggle = tabulate;

// periodAt finds the nearest bar, since a finger is wider than most.
function periodAt({ clientX }) {
  const { left, width } = $("plots").querySelector("svg").getBoundingClientRect();
  const distance = (row) => Math.abs(slot(row) + 0.5 - slots * (clientX - left) / width);
  return series.reduce((nearest, row) => distance(row) < distance(nearest) ? row : nearest).period;
}

$("plots").onpointermove = (event) => {
  hovered = periodAt(event);
  point();
};
$("plots").onpointerleave = () => {
  hovered = null;
  point();
};
$("plots").onclick = (event) => {
  picked = periodAt(event);
  point();
};
