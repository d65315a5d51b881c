// The pipeline's status: the badge, the notices and the Pipeline card.
import { $, fill, setText } from "./dom.js";
import { Feed } from "./feed.js";
import { count, duration, moment } from "./format.js";

const oldAfter = 3.5; // seconds without an answer
let samples = [];
let rate = 0;

export const status = new Feed({ path: () => "/v1/status", show });

function show({ counts, lag, shards, prefix, warning, wholeUpTo }) {
  const now = { at: performance.now(), read: counts.orders + counts.items };
  samples = [...samples.filter((s) => now.at - s.at < 8000 && s.read <= now.read), now];
  rate = 1000 * (now.read - samples[0].read) / (now.at - samples[0].at) || 0;
  setText($("prefix"), prefix === "ordertally" ? "" : prefix);
  setText($("warning"), `Warning: ${warning}`);
  $("warning").hidden = !warning;
  setText($("whole"), wholeUpTo ? `Whole up to ${moment(wholeUpTo)}` : "");
  fill($("counts"), "div", ["dt", "dd", "dd.quiet"], [
    ["Records read", now.read], ["Records a second", Math.round(rate)], ["Lag, in offsets", lag],
    ["Replaced", counts.replaced], ["Deleted", counts.deleted],
    ["Stale", counts.stale, "Ignored: a newer version had already come."],
    ["Strays", counts.strays, "Came to another shard and were passed on. They count as usual."],
  ].map(([name, n, meaning = ""]) => [name, count(n), meaning]));
  fill($("shards").tBodies[0], "tr", ["td", "td", "td.number"], [...Map.groupBy(shards, (s) => s.owner)].map(([owner, held]) =>
    [owner || "nobody", held.map((s) => s.shard).join(" "), count(held.reduce((sum, s) => sum + s.lag, 0))]));
}

function heldUp(shards) {
  return [...Map.groupBy(shards.filter((s) => s.cause), (s) => s.cause).values()].map((held) => {
    const who = held.length === 1 ? `Shard ${held[0].shard} has` : `Shards ${held.map((s) => s.shard).join(", ")} have`;
    return `${who} been held up for ${duration(Math.max(...held.map((s) => s.stalledSeconds)))}: ${held[0].detail}.`;
  }).join("\n");
}

// health gives the state, its label and a notice.
function health() {
  const { answer, error, age } = status;
  if (error || age > oldAfter) {
    const cause = error?.status ? `The server cannot give its status: ${error.message}.` : "The server does not answer.";
    const effect = error?.status ? "Its last one is" : "These figures are";
    return ["old", answer ? "Out of date" : "Disconnected", `${cause} ${answer ? `${effect} ${duration(age)} old. ` : ""}Trying again.`];
  }
  if (!answer) return ["connecting", "Connecting"];
  const held = heldUp(answer.shards);
  const rebuilt = answer.catchingUp ? "The results are being rebuilt, so these figures are partial until that has caught up." : "";
  const lacking = rebuilt || "Nothing is lost, but the figures lack the records that wait.";
  // An aggregator that is starting has yet to join the group, and has not stopped.
  if (answer.stopped && answer.ready) return ["held", "Stopped", `${held || "No aggregator is running."}\n${lacking}`];
  if (held) return ["held", "Held up", `${held}\n${lacking}`];
  if (rebuilt) return ["behind", "Catching up", rebuilt];
  if (!answer.ready) return ["behind", "Catching up", "The aggregator is starting, or taking over shards. The figures may be incomplete."];
  // A busy pipeline falls behind for a moment now and then; a notice each time would make the page jump.
  return answer.lag > Math.max(10, rate) ? ["behind", "Catching up"] : ["live", "Live"];
}

export function showHealth() {
  const [state, label, notice = ""] = health();
  $("state").dataset.state = $("notice").dataset.state = state;
  setText($("state"), label);
  setText($("notice"), notice);
  $("notice").hidden = !notice;
  $("main").classList.toggle("outdated", state === "old");
}
