// The commands that give an empty pipeline its first orders.
import { token } from "./api.js";
import { $, setText } from "./dom.js";
import { offered } from "./scope.js";
import { status } from "./status.js";

const quote = (word) => /^[\w.,:/@%+=-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;

export function isEmpty() {
  if (!status.answer.ready || status.answer.lag > 0) return false; // orders may be on their way
  return offered()?.length === 0;
}

export function showFirstSteps() {
  const { brokers, prefix, ingest } = status.answer.connect;
  const command = `ingest --brokers ${quote(brokers.join(","))}${prefix === "ordertally" ? "" : ` --prefix ${quote(prefix)}`}`;
  const order = quote(JSON.stringify({ orderId: "1", total: "21", address: "上海" }));
  const authorisation = token() ? ` -H "Authorization: Bearer $TOKEN"` : "";
  // A server with a token has no Kafka port, unless it was asked for one.
  setText($("send-file"), brokers.length > 0 ? `${command} orders.csv` : "ordertally serve orders.csv");
  setText($("send-order"), ingest ? `curl ${quote(`${location.origin}/v1/orders`)}${authorisation} \\\n  -d ${order}` : `echo ${order} |\n  ${command} -`);
  $("send-token").hidden = !ingest || !token();
}
