// The operator's view. It alone speaks of shards, strays and offsets.
import { $, fill, setText } from "./dom.js";
import { count, duration, moment } from "./format.js";
import { rate, status } from "./status.js";

function heldUp(shards) {
  return [...Map.groupBy(shards.filter((s) => s.cause), (s) => s.cause).values()].map((held) => {
    const who = held.length === 1 ? `Shard ${held[0].shard} has` : `Shards ${held.map((s) => s.shard).join(", ")} have`;
    return `${who} been held up for ${duration(Math.max(...held.map((s) => s.stalledSeconds)))}: ${held[0].detail}.`;
  }).join("\n");
}

export function showPipeline() {
  const { answer, error } = status;
  setText($("trouble"), error?.status ? `The status cannot be read: ${error.message}.` : heldUp(answer?.shards ?? []));
  $("shards").hidden = !answer;
  if (!answer) return;
  const { counts, lag, shards, wholeUpTo } = answer;
  setText($("whole"), wholeUpTo ? `Whole up to ${moment(wholeUpTo)}` : "");
  fill($("counts"), "div", ["dt", "dd", "dd.quiet"], [
    ["Records read", counts.orders + counts.items], ["Records a second", Math.round(rate)], ["Lag, in offsets", lag],
    ["Replaced", counts.replaced], ["Deleted", counts.deleted],
    ["Stale", counts.stale, "Ignored: a newer version had already come."],
    ["Strays", counts.strays, "Came to another shard and were passed on. They count as usual."],
  ].map(([name, n, meaning = ""]) => [name, count(n), meaning]));
  fill($("shards").tBodies[0], "tr", ["td", "td", "td.number"], [...Map.groupBy(shards, (s) => s.owner)].map(([owner, held]) =>
    [owner || "nobody", held.map((s) => s.shard).join(" "), count(held.reduce((sum, s) => sum + s.lag, 0))]));
}
