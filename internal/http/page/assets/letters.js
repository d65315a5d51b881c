// Dead letters: the card that counts them, and the view that lists them.
import { withQuery } from "./api.js";
import { command, hasKafkaPort, isUpstream, takesInput } from "./commands.js";
import { $, fill, setText } from "./dom.js";
import { Feed } from "./feed.js";
import { count, moment } from "./format.js";
import { dismissListed } from "./mend.js";
import { pager, paging } from "./pager.js";
import { link, route, view } from "./route.js";
import { zone } from "./tallies.js";

const card = $("letters"), turn = pager(card);
const none = "None is open.";
const partial = "Still counting: there are more than these.";

function showCauses(list, causes) {
  fill(list, "li", ["span", "span"], causes.map(({ cause, count: n }) =>
    [{ text: cause ?? "All causes", href: link({ view: "letters", cause }) }, count(n)]));
}

new Feed({
  card: $("dead"),
  path: () => "/v1/dead-letters?limit=1",
  show({ total, causes, counting }) {
    setText($("no-letters"), counting ? partial : total ? "" : none);
    showCauses($("top-causes"), causes.slice(0, 3));
    setText($("all-letters"), total === 1 ? "See the 1 refused record →" : `See all ${count(total)} refused records →`);
    $("all-letters").parentElement.hidden = $("repair").hidden = total === 0;
  },
});

// wayOut says how a letter can be ended.
function wayOut({ id, topic }) {
  const upstream = isUpstream(topic) ? `Mend it upstream, in the system that writes ${topic}` : "";
  if (!takesInput()) return upstream && `${upstream}.`;
  return { text: upstream ? `${upstream}, or dismiss it →` : "Correct or dismiss →", href: link({ letter: id, cause: route.cause }) };
}

const letters = new Feed({
  card, rows: $("letter-list"),
  path: () => view() === "letters" && withQuery("/v1/dead-letters", { cause: route.cause, ...paging() }),
  show({ deadLetters, total, matching, causes, counting }) {
    if (!turn(matching)) return;
    const choices = total ? [{ cause: null, count: total }, ...causes] : [];
    showCauses($("causes"), choices);
    $("causes").querySelectorAll("a").forEach((anchor, i) => { anchor.ariaCurrent = choices[i].cause === route.cause ? "true" : null; });
    setText(card.querySelector(".nothing"), counting ? partial : total ? "None has this cause." : none);
    fill($("letter-list"), "li", ["span", "code", "span.quiet", "span"], deadLetters.map((letter) => [
      letter.reason, (letter.value || letter.key || "(empty)") + (letter.truncated ? "…" : ""),
      `${letter.origin} · ${moment(letter.time, zone())} · ${letter.id}`, wayOut(letter),
    ]));
  },
});

$("dismiss-all").onclick = () => dismissListed(letters.answer.matching);

export function showRepairHelp() {
  const { matching = 0, deadLetters = [] } = letters.answer ?? {}, list = command("aggregator dead-letters");
  const canBeSent = deadLetters.some(({ topic }) => !isUpstream(topic));
  $("dismiss-all").hidden = !takesInput() || matching === 0;
  $("repair-on-page").hidden = !takesInput() || !canBeSent;
  $("repair-by-command").hidden = takesInput() || !hasKafkaPort() || matching === 0;
  $("repair-commands").parentElement.hidden = !canBeSent;
  setText($("repair-commands"), `${list} --out repairs\n# correct any of the rows in repairs/, and then:\n${command("ingest")} repairs`);
  setText($("dismiss-command"), `${list} --dismiss all`);
}
