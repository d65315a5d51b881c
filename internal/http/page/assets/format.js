// Numbers, amounts and times as text. Amounts stay strings: a float would lose cents.
export const count = (n) => n.toLocaleString("en-US");

export function money(amount) {
  const [whole, fraction = ""] = amount.split(".");
  return `${whole.replace(/\B(?=(\d{3})+$)/g, ",")}.${fraction.padEnd(2, "0")}`;
}

export const figureTexts = (row) => [money(row.total), count(row.orders), money(row.paid), money(row.refund)];

// figure gives the text of a row's count or amount. A quantity is no money, so it has no cents.
export function figure(row, { name, kind }) {
  if (kind === "count") return count(row[name]);
  return name === "quantity" ? money(row[name]).replace(/\.?0+$/, "") : money(row[name]);
}

// average divides an amount by a count, to two places. A half goes away from zero.
export function average(amount, n) {
  if (n <= 0) return "–";
  const [whole, fraction = ""] = amount.replace("-", "").split("."), divisor = BigInt(n) * 10n ** BigInt(fraction.length);
  const cents = (200n * BigInt(whole + fraction) + divisor) / (2n * divisor), digits = String(cents).padStart(3, "0");
  return money(`${amount.startsWith("-") && cents ? "-" : ""}${digits.slice(0, -2)}.${digits.slice(-2)}`);
}

// heading turns the name of a tally or a column, such as goods-id, into words.
export const heading = (name) => name[0].toUpperCase() + name.slice(1).replaceAll(/[-_]/g, " ");

// addressFigures are the columns of the built-in totals, as /v1/results would give them.
export const addressFigures = ["total", "orders", "paid", "refund"].map((name) => ({ name, kind: name === "orders" ? "count" : "amount" }));

function add(...amounts) {
  const parts = amounts.map((amount) => amount.split("."));
  const places = Math.max(1, ...parts.map(([, fraction = ""]) => fraction.length));
  const units = parts.reduce((sum, [whole, fraction = ""]) => sum + BigInt(whole + fraction.padEnd(places, "0")), 0n);
  const digits = String(units < 0n ? -units : units).padStart(places + 1, "0");
  return `${units < 0n ? "-" : ""}${digits.slice(0, -places)}.${digits.slice(-places).replace(/0+$/, "")}`;
}

// sum adds rows of figures, which must be of one currency.
export function sum(rows) {
  const of = (field) => add(...rows.map((row) => row[field]));
  return { total: of("total"), orders: rows.reduce((n, row) => n + row.orders, 0), paid: of("paid"), refund: of("refund") };
}

export function duration(seconds) {
  if (seconds < 120) return `${Math.floor(seconds)} s`;
  return seconds < 7200 ? `${Math.floor(seconds / 60)} min` : `${Math.floor(seconds / 3600)} h`;
}

export const moment = (time) => `${time.slice(0, 19).replace("T", " ")} UTC`;

const days = new Intl.DateTimeFormat("en-GB", { dateStyle: "medium", timeZone: "UTC" });
const months = new Intl.DateTimeFormat("en-GB", { month: "short", year: "numeric", timeZone: "UTC" });

export const isPeriod = (name) => ["hour", "day", "week", "month", "year"].includes(name);

// periodName takes a period as a tally writes it: 2026, 2026-03, 2026-W14, 2026-03-31 or 2026-03-31T09:00+02:00.
export function periodName(period) {
  if (period.includes("T")) return `${periodName(period.slice(0, 10))}, ${period.slice(11, 16)} ${period.slice(16)}`;
  return /^\d{4}-\d/.test(period) ? (period.length === 7 ? months : days).format(new Date(period)) : period;
}
