// Shows the view that the URL names, and keeps the feeds going.
import "./addresses.js";
import "./chart.js";
import { $, setText } from "./dom.js";
import "./downloads.js";
import { isEmpty, showFirstSteps } from "./empty.js";
import { stepFeeds } from "./feed.js";
import "./figures.js";
import "./letters.js";
import { indexed } from "./orders.js";
import { link, route, view } from "./route.js";
import { daily, showScope } from "./scope.js";
import { locked } from "./session.js";
import { showHealth, status } from "./status.js";

function showView() {
  const shown = view() === "overview" && isEmpty() ? "empty" : view();
  for (const part of document.querySelectorAll("[data-views]")) part.hidden = !part.dataset.views.split(" ").includes(shown);
  const title = { overview: "Overview", empty: "No orders yet", letters: "Dead letters", address: route.address, order: `Order ${route.order}` }[shown];
  setText($("title"), title);
  document.title = `${title} · ordertally`;
  $("back").href = link({});
  $("no-daily").hidden = daily();
  $("series").hidden = $("by").hidden = $("daily-files").hidden = !daily();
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
  showScope();
}

// Another view starts at its heading, for the eye and for the keyboard.
const place = () => JSON.stringify([view(), route.address, route.order]);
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
