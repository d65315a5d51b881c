// How an empty pipeline gets its first orders.
import { token } from "./api.js";
import { command, hasKafkaPort, ordersAreUpstream, ordersTopic, quote, takesInput } from "./commands.js";
import { $, setText } from "./dom.js";
import { offered } from "./scope.js";
import { status } from "./status.js";

export function isEmpty() {
  if (!status.answer.ready || status.answer.lag > 0) return false; // orders may be on their way
  return offered()?.length === 0;
}

export function showFirstSteps() {
  $("own-input").hidden = ordersAreUpstream();
  $("upstream-input").hidden = !ordersAreUpstream();
  setText($("upstream-topic"), ordersTopic());
  setText($("inspect"), `${command("aggregator inspect")} ${quote(ordersTopic())}`);
  $("inspect").parentElement.hidden = $("send-file").parentElement.hidden = !hasKafkaPort();

  const order = quote(JSON.stringify({ orderId: "1", total: "21", address: "上海" }));
  const authorisation = token() ? ` -H "Authorization: Bearer $TOKEN"` : "";
  setText($("send-file"), `${command("ingest")} orders.csv`);
  setText($("send-order"), takesInput() ? `curl ${quote(`${location.origin}/v1/orders`)}${authorisation} \\\n  -d ${order}` : `echo ${order} |\n  ${command("ingest")} -`);
  $("send-token").hidden = !takesInput() || !token();
}
