// A question about a file, as the server puts it: its columns, and the answers to choose from.
import { $, fillTable, make, setText } from "./dom.js";

const table = $("columns");
let shown = null;

function showColumns() {
  const { columns = [], sampled, answers, choose } = shown, wanted = $("column-search").value.trim().toLowerCase();
  const matching = columns.map((column, i) => ({ ...column, number: i + 1 }))
    .filter(({ header, values }) => [header, ...values].join(" ").toLowerCase().includes(wanted));
  const titles = [{ title: "Column", text: true }, { title: "Values", text: true }, { title: "Different" }, { title: sampled ? "Sum of the first rows" : "Sum" }];
  table.tBodies[0]?.replaceChildren();
  fillTable(table, titles, matching.map(({ number, header, values, different, sum }) => [`${number}. ${header}`, values.join(" | "), different, sum ?? ""]));
  matching.forEach(({ number }, i) => {
    const answer = answers.find(({ column }) => column === number), cell = table.tBodies[0].rows[i].cells[0];
    if (answer) cell.replaceChildren(make("button", { textContent: cell.textContent, onclick: () => choose(answer) }));
  });
}

// ask shows a question, and calls answered with the flags of the answer. A further question keeps the columns of the first.
export function ask(question, about, answered) {
  const choose = (answer) => answer.then
    ? ask({ ...answer.then, columns: question.columns, sampled: question.sampled }, question.columns[answer.column - 1]?.header ?? "", answered)
    : answered(answer.flags);
  shown = { ...question, choose };
  setText($("question-title"), question.title);
  setText($("question-about"), about);
  $("answers").replaceChildren(...question.answers.filter(({ column }) => !column).map((answer) =>
    make("button", { textContent: answer.text[0].toUpperCase() + answer.text.slice(1), onclick: () => choose(answer) })));
  $("column-search").value = "";
  showColumns();
  $("question-title").focus();
}

$("column-search").oninput = showColumns;
