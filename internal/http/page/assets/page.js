// Shows the view that the URL names, and keeps the feeds going.
import "./bars.js";
import "./chart.js";
import { takesFiles } from "./commands.js";
import { markCutNumbers } from "./cut.js";
import { $, setText } from "./dom.js";
import "./downloads.js";
import { isEmpty, showFirstSteps } from "./empty.js";
import { stepFeeds } from "./feed.js";
import "./figures.js";
import { heading } from "./format.js";
import { showRepairHelp } from "./letters.js";
import "./load.js";
import { showMending } from "./mend.js";
import { indexed } from "./orders.js";
import { showPipeline } from "./pipeline.js";
import { link, route, view } from "./route.js";
import { daily, hasPeriods, showScope } from "./scope.js";
import { locked } from "./session.js";
import { showHealth, status } from "./status.js";
import "./table.js";
import { isMissing, results, rowValues, showTallies, tally } from "./tallies.js";

// Only `ordertally serve` takes orders too. Its broker stops with it, so it has its own way to get days.
function showLackOfDays(shown) {
  const ownBroker = status.answer?.connect.ingest;
  $("no-daily").hidden = daily() || shown === "tally";
  $("days-by-serve").hidden = ownBroker !== true;
  $("days-by-reset").hidden = ownBroker !== false;
  $("all-time").hidden = !(route.from || route.to) || hasPeriods() || !["overview", "address", "tally", "row"].includes(shown);
  setText($("all-time"), `These figures are for all time. ${route.tally ? "A tally takes no period." : "A period needs daily totals, and there are none."}`);
}

function showView() {
  const shown = isMissing() ? "missing" : view() === "overview" && status.answer && isEmpty() ? "empty" : view();
  for (const part of document.querySelectorAll("[data-views]")) part.hidden = !part.dataset.views.split(" ").includes(shown);
  const name = route.tally && heading(route.tally), hasSeries = route.tally ? Boolean(tally()?.period) : daily();
  const title = {
    overview: "Overview", empty: "No orders yet", letters: "Dead letters", letter: "Dead letter", load: "Load an export", pipeline: "Pipeline",
    address: route.address, order: `Order ${route.order}`,
    tally: name, missing: name, row: rowValues().map(([, value]) => value).join(" · "),
  }[shown];
  setText($("title"), title);
  document.title = `${title} · ordertally`;
  const [backName, back] = { row: [name, { tally: route.tally }], letter: ["Dead letters", { view: "letters", cause: route.cause }] }[shown] ?? ["All addresses", {}];
  $("back").href = link(back);
  setText($("back"), `← ${backName}`);
  $("to-load").href = link({ view: "load" });
  $("to-load").hidden = !takesFiles() || ["empty", "load"].includes(shown);
  $("drop").hidden ||= !takesFiles();
  $("no-files").hidden ||= takesFiles() || !status.answer;
  $("home").href = link({ q: null, sort: null, dir: null });
  $("all-letters").href = link({ view: "letters" });
  $("to-pipeline").href = link({ view: "pipeline" });
  if (shown === "tally") (hasSeries ? $("top-rows") : $("chart")).hidden = true;
  showLackOfDays(shown);
  $("series").hidden = !hasSeries;
  $("by").hidden = !daily() || shown === "tally";
  $("daily-files").hidden = !daily();
  $("no-index").hidden = indexed();
  $("address-orders").querySelector(".body").hidden = !indexed();
  if (shown === "empty") showFirstSteps();
  if (shown === "pipeline") showPipeline();
  if (shown === "letters") showRepairHelp();
  showMending();
  $("main").hidden = false;
}

function update() {
  if (locked() || document.hidden) return;
  stepFeeds();
  showHealth();
  // The server has its own copy of the results, so they are shown even while Kafka is away and there is no status.
  if (!results.answer) return;
  showView();
  showTallies();
  showScope();
  markCutNumbers();
}

// Another view starts at its heading, for the eye and for the keyboard.
const place = () => JSON.stringify([view(), route.tally, route.row, route.address, route.order, route.letter]);
let lastPlace = place();
addEventListener("route", () => {
  update();
  if (place() === lastPlace) return;
  lastPlace = place();
  getSelection().removeAllRanges();
  $("title").focus({ preventScroll: true });
  scrollTo(0, 0);
});
addEventListener("answer", update);
addEventListener("visibilitychange", update);
setInterval(update, 250);
update();
