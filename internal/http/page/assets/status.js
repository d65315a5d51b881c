// The pipeline's status: the badge and the notices, in words that need no knowledge of Kafka.
import { $, setText } from "./dom.js";
import { Feed } from "./feed.js";
import { duration } from "./format.js";

const oldAfter = 3.5; // seconds without an answer
let samples = [];
export let rate = 0; // records a second

const plainCauses = {
  "no-owner": "no aggregator is at work on them",
  group: "the aggregators are sharing out the work",
  restoring: "an aggregator is loading what was counted before",
  kafka: "Kafka does not answer",
  refused: "Kafka refuses the aggregator",
  transaction: "a sender has not finished what it began to send",
  registry: "the schema registry does not answer",
  disk: "a disk does not answer",
  slow: "the work is going slowly",
};

export const status = new Feed({ path: () => "/v1/status", show });

function show({ counts, prefix, warning }) {
  const now = { at: performance.now(), read: counts.orders + counts.items };
  samples = [...samples.filter((s) => now.at - s.at < 8000 && s.read <= now.read), now];
  rate = 1000 * (now.read - samples[0].read) / (now.at - samples[0].at) || 0;
  setText($("prefix"), prefix === "ordertally" ? "" : prefix);
  setText($("warning"), `Warning: ${warning}`);
  $("warning").hidden = !warning;
}

function heldUp(shards) {
  const held = shards.filter((s) => s.cause);
  if (held.length === 0) return "";
  const causes = new Set(held.map((s) => plainCauses[s.cause] ?? "the Pipeline view has the cause"));
  return `Some records have waited for ${duration(Math.max(...held.map((s) => s.stalledSeconds)))}: ${[...causes].join("; ")}.`;
}

// health gives the state, its label and a notice.
function health() {
  const { answer, error, age } = status;
  if (error?.status) {
    const cause = error.status === 503 ? "Kafka is away, or does not answer this server" : "The server cannot give its status";
    return ["old", "Out of date", `${cause}, so the figures may lack the newest orders. Trying again.`];
  }
  if (error || age > oldAfter) {
    const effect = answer ? `These figures are ${duration(age)} old. ` : "";
    return ["old", answer ? "Out of date" : "Disconnected", `The server does not answer. ${effect}Trying again.`];
  }
  if (!answer) return ["connecting", "Connecting"];
  const held = heldUp(answer.shards);
  const rebuilt = answer.catchingUp ? "The results are being rebuilt, so these figures are partial until that has caught up." : "";
  const lacking = rebuilt || "Nothing is lost, but the figures lack the records that wait.";
  // An aggregator that is starting has yet to join the group, and has not stopped.
  if (answer.stopped && answer.ready) return ["held", "Stopped", `${held || "No aggregator is running."}\n${lacking}`];
  if (held) return ["held", "Held up", `${held}\n${lacking}`];
  if (rebuilt) return ["behind", "Catching up", rebuilt];
  if (!answer.ready) return ["behind", "Catching up", "The aggregator is starting, or taking over from another. The figures may be incomplete."];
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
