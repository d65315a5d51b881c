// Correcting and dismissing dead letters, on a server that takes input.
import { explain, get, post } from "./api.js";
import { $, make, setText } from "./dom.js";
import { count } from "./format.js";
import { change, route, view } from "./route.js";

const form = $("mend");
let opened = null; // the letter whose rows are in the form
let rows = [];

function field({ origin, reason, value }) {
  const label = make("label", { textContent: `${origin}: ${reason}` });
  label.append(make("textarea", { value, rows: 3, spellcheck: false }));
  return label;
}

function say(text, failed = false) {
  setText($("mend-outcome"), text);
  $("mend-outcome").classList.toggle("failure", failed);
}

export async function showMending() {
  const id = view() === "letter" ? route.letter : null;
  if (id === opened) return;
  opened = id;
  form.hidden = true;
  say("");
  if (!id) return;
  try {
    const draft = await get(`/v1/dead-letters/${encodeURIComponent(id)}`);
    if (opened !== id) return;
    ({ rows } = draft);
    setText($("mend-columns"), draft.columns);
    setText($("mend-hint"), draft.cannot ?? (rows.length > 1 ? "These are the lines of one order, so they are sent together." : ""));
    $("mend-rows").replaceChildren(...rows.map(field));
    for (const area of form.querySelectorAll("textarea")) area.readOnly = Boolean(draft.cannot);
    $("mend-columns").hidden = !draft.columns;
    $("mend-send").hidden = Boolean(draft.cannot);
    form.hidden = false;
  } catch (error) {
    if (opened === id) say(error.status === 404 ? "This record is no longer open." : `It could not be loaded: ${explain(error)}.`, error.status !== 404);
  }
}

async function close(path, body, outcome) {
  const id = opened;
  form.inert = true;
  const [{ value, reason }] = await Promise.allSettled([post(path, JSON.stringify(body)).then((response) => response.json())]);
  form.inert = false;
  if (opened !== id) return;
  if (reason) return say(`Nothing has changed: ${explain(reason)}.`, true);
  form.hidden = true;
  say(outcome(value));
  $("back").focus();
}

form.onsubmit = (event) => {
  event.preventDefault();
  const corrected = [...form.querySelectorAll("textarea")].map(({ value }, i) => ({ id: rows[i].id, value }));
  close(`/v1/dead-letters/${encodeURIComponent(opened)}`, { rows: corrected }, ({ skipped }) => skipped ? `Closed without sending: ${skipped}.` : "Sent. It now counts.");
};
$("mend-dismiss").onclick = () => close("/v1/dead-letters/dismiss", { ids: rows.map(({ id }) => id) }, () => "Dismissed. It will not count.");

// dismissListed dismisses all the letters of the cause on show, once the user has agreed.
export async function dismissListed(matching) {
  if (!confirm(`Dismiss ${count(matching)} refused ${matching === 1 ? "record" : "records"}? They will never count.`)) return;
  const failure = $("letters").querySelector(".failure");
  setText(failure, "");
  try {
    await post("/v1/dead-letters/dismiss", JSON.stringify(route.cause ? { cause: route.cause } : { all: true }));
    change({ cause: null, page: null });
  } catch (error) {
    setText(failure, `They could not be dismissed: ${explain(error)}.`);
  }
}
