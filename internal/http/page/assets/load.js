// Loading an export: the file is sent with the answers so far until no question is left, then previewed, then loaded.
import { explain, post } from "./api.js";
import { takesFiles } from "./commands.js";
import { $, fill, fillTable, make, setText } from "./dom.js";
import { count, money } from "./format.js";
import { ask } from "./question.js";
import { link, visit } from "./route.js";

let file = null;
let answers = []; // each is a list of flags
let request = null;

function path(route) {
  const query = new URLSearchParams({ name: file.name });
  for (const { name, value } of answers.flat()) query.append(name, value);
  for (const [name, value] of new FormData($("settings"))) if (value.trim()) query.set(name, value.trim());
  return `${route}?${query}`;
}

function showStep(step, problem = "") {
  for (const part of $("load").querySelectorAll("[data-steps]")) part.hidden = !part.dataset.steps.split(" ").includes(step);
  $("undo").hidden ||= answers.length === 0;
  setText($("load-problem"), problem);
}

// work shows that something is under way. It drops the outcome if something else has been begun meanwhile.
async function work(label, send, show) {
  request?.abort();
  const { signal } = request = new AbortController();
  showStep("busy");
  setText($("stage"), label);
  $("progress").removeAttribute("value");
  try {
    const outcome = await send(signal);
    if (!signal.aborted) show(outcome);
  } catch (error) {
    if (!signal.aborted) showStep("failed", explain(error));
  }
}

const rowCounts = ({ accepted, rejected, skipped }, good) => `Rows: ${count(accepted)} ${good}, ${count(rejected)} bad, ${count(skipped)} skipped.`;
const list = (element, texts) => fill(element, "li", ["span"], texts.map((text) => [text]));

function answer(flags) {
  answers.push(flags);
  review();
}

function fieldChoice({ title, answers: choices, current, columns }) {
  const select = make("select", { onchange: () => answer(choices[select.selectedIndex].flags) });
  select.append(...choices.map(({ column }) => new Option(column ? `${column}. ${columns[column - 1].header}` : "None")));
  select.selectedIndex = current;
  const label = make("label", { textContent: title });
  label.append(select);
  return label;
}

function showPreview({ rows, totals, items, warnings, fields }) {
  showStep("preview");
  setText($("preview-rows"), `${rowCounts(rows, "good")} Items: ${count(items)}.`);
  const row = (name, { total, orders }, currency) => [name, `${money(total, currency)} ${currency}`.trim(), count(orders)];
  fillTable($("preview-totals"), [{ title: "Largest addresses", text: true }, { title: "Total" }, { title: "Orders" }],
    totals.flatMap(({ name, top }) => top.map((address) => row(address.name, address, name))), totals.map((all) => row("Whole file", all, all.name)));
  $("preview-totals").hidden = totals.length === 0;
  list($("preview-warnings"), warnings);
  $("fields").replaceChildren(...(fields ?? []).map(fieldChoice));
  $("fields").parentElement.hidden = !fields;
  $("send").focus();
}

function review() {
  work(`Reading ${file.name}…`, async (signal) => (await post(path("/v1/files/review"), file, signal)).json(), ({ question, about, review: preview }) => {
    if (!question) return showPreview(preview);
    showStep("question");
    ask(question, about, answer);
  });
}

// follow shows the progress in the lines of an answer, and gives its last line.
async function follow(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "", last = {};
  for (let piece = await reader.read(); !piece.done; piece = await reader.read()) {
    const lines = (rest + piece.value).split("\n");
    rest = lines.pop();
    last = lines.length > 0 ? JSON.parse(lines.at(-1)) : last;
    if (last.size) $("progress").value = (last.done ?? 0) / last.size;
  }
  return last;
}

$("send").onclick = () => work(`Loading ${file.name}…`, async (signal) => follow(await post(path("/v1/files"), file, signal)), ({ rows, messages, error }) => {
  if (!rows) return showStep("failed", `${error ?? "The load was cut short"}. Load the file again: nothing counts twice.`);
  showStep("loaded");
  setText($("loaded-rows"), rowCounts(rows, "loaded"));
  list($("loaded-messages"), messages ?? []);
  $("to-bad-rows").hidden = rows.rejected === 0;
  $("to-results").focus();
});

function take(files) {
  if (files.length === 0) return;
  [file] = files;
  answers = [];
  $("settings").reset();
  visit(link({ view: "load" }));
  setText($("file-name"), file.name);
  if (files.length === 1) return review();
  request?.abort();
  showStep("refused", "Drop one file at a time, or a zip archive of several.");
}

$("file").onchange = () => {
  take([...$("file").files]);
  $("file").value = ""; // so that the same file can be chosen again
};
$("choose-file").onclick = () => $("file").click();
$("undo").onclick = () => {
  answers.pop();
  review();
};
$("settings").onsubmit = (event) => {
  event.preventDefault();
  review();
};
for (const type of ["dragover", "drop"]) {
  addEventListener(type, (event) => {
    if (!takesFiles() || !event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    if (type === "drop") take([...event.dataTransfer.files]);
  });
}
showStep("");
