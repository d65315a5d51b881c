// What this pipeline takes, and the commands that reach it.
import { status } from "./status.js";

function connect() {
  const { prefix = "ordertally", ...given } = status.answer?.connect ?? {};
  return { prefix, brokers: [], upstream: [], topics: [`${prefix}.orders`, `${prefix}.items`], ...given };
}

export const quote = (word) => /^[\w.,:/@%+=-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;

// takesInput says that this server takes corrections, and takesFiles that it takes exports too.
export const takesInput = () => Boolean(connect().ingest);
export const takesFiles = () => takesInput() && !ordersAreUpstream();

// An upstream topic is written by another system, and never by ordertally.
export const isUpstream = (topic) => connect().upstream.includes(topic);
export const ordersTopic = () => connect().topics[0];
export const ordersAreUpstream = () => isUpstream(ordersTopic());

// A server with a token has no Kafka port, unless it was asked for one.
export const hasKafkaPort = () => connect().brokers.length > 0;

// command gives a command with the flags that lead it to this pipeline. Only one that writes must name adopted topics.
export function command(name) {
  const { brokers, prefix, topics } = connect(), words = [name, "--brokers", quote(brokers.join(","))];
  if (prefix !== "ordertally") words.push("--prefix", quote(prefix));
  ["orders", "items"].forEach((input, i) => {
    if (name === "ingest" && topics[i] !== `${prefix}.${input}` && !isUpstream(topics[i])) words.push(`--${input}-topic`, quote(topics[i]));
  });
  return words.join(" ");
}
