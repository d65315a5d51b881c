// Shows the view that the URL names, and keeps the feeds going.
import "./bars.js";
import "./chart.js";
import { $, setText } from "./dom.js";
import "./downloads.js";
import { isEmpty, showFirstSteps } from "./empty.js";
import { stepFeeds } from "./feed.js";
import "./figures.js";
import { heading } from "./format.js";
import "./letters.js";
import { indexed } from "./orders.js";
import { link, route, view } from "./route.js";
import { daily, showScope } from "./scope.js";
import { locked } from "./session.js";
import { showHealth, status } from "./status.js";
import "./table.js";
import { isMissing, rowValues, showTallies, tally } from "./tallies.js";

function showView() {
  const shown = isMissing() ? "missing" : view() === "overview" && isEmpty() ? "empty" : view();
  for (const part of document.querySelectorAll("[data-views]")) part.hidden = !part.dataset.views.split(" ").includes(shown);
  const name = route.tally && heading(route.tally), hasSeries = route.tally ? Boolean(tally()?.period) : daily();
  const title = {
    overview: "Overview", empty: "No orders yet", letters: "Dead letters", address: route.address, order: `Order ${route.order}`,
    tally: name, missing: name, row: rowValues().map(([, value]) => value).join(" · "),
  }[shown];
  setText($("title"), title);
  document.title = `${title} · ordertally`;
  $("back").href = link(shown === "row" ? { tally: route.tally } : {});
  setText($("back"), `← ${shown === "row" ? name : "All addresses"}`);
  if (shown === "tally") (hasSeries ? $("top-rows") : $("chart")).hidden = true;
  $("no-daily").hidden = hasSeries;
  $("series").hidden = !hasSeries;
  $("by").hidden = !daily() || shown === "tally";
  $("daily-files").hidden = !daily();
  $("no-index").hidden = indexed();
  $("address-orders").querySelector(".body").hidden = !indexed();
  if (shown === "empty") showFirstSteps();
  $("main").hidden = false;
}

function update() {
  if (locked() || document.hidden) return;
  stepFeeds();
  showHealth();
  if (!status.answer) return;
  showView();
  showTallies();
  showScope();
}

// Another view starts at its heading, for the eye and for the keyboard.
const place = () => JSON.stringify([view(), route.tally, route.row, route.address, route.order]);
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
