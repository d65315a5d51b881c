// Numbers, amounts and times as text. Amounts stay strings: a float would lose cents.
export const count = (n) => n.toLocaleString("en-US");

const knownPlaces = new Map();

// minorUnits is how many decimals a currency is written with: none for JPY, three for KWD, and two if it is not known.
function minorUnits(currency) {
  if (!/^[A-Z]{3}$/.test(currency ?? "")) return 2;
  if (!knownPlaces.has(currency)) {
    knownPlaces.set(currency, new Intl.NumberFormat("en-US", { style: "currency", currency }).resolvedOptions().minimumFractionDigits);
  }
  return knownPlaces.get(currency);
}

// decimal writes an amount with at least so many places. It never rounds.
function decimal(amount, places) {
  const [whole, fraction = ""] = amount.split("."), digits = fraction.replace(/0+$/, "").padEnd(places, "0");
  return whole.replace(/\B(?=(\d{3})+$)/g, ",") + (digits && `.${digits}`);
}

export const money = (amount, currency) => decimal(amount, minorUnits(currency));

// figure gives the text of a row's count or amount. A quantity is no money, so it has no cents.
export function figure(row, { name, kind }, currency) {
  if (kind === "count") return count(row[name]);
  return name === "quantity" ? decimal(row[name], 0) : money(row[name], currency);
}

// average divides an amount by a count, to two places or the currency's if it has more. A half goes away from zero.
export function average(amount, n, currency) {
  if (n <= 0) return "–";
  const places = Math.max(2, minorUnits(currency));
  const [whole, fraction = ""] = amount.replace("-", "").split("."), divisor = BigInt(n) * 10n ** BigInt(fraction.length);
  const units = (2n * 10n ** BigInt(places) * BigInt(whole + fraction) + divisor) / (2n * divisor);
  const digits = String(units).padStart(places + 1, "0");
  return money(`${amount.startsWith("-") && units ? "-" : ""}${digits.slice(0, -places)}.${digits.slice(-places)}`, currency);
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

// offsetAt gives a zone's offset at a time, such as +08:00. It is blank for UTC, and for a zone that the browser lacks.
function offsetAt(date, timeZone) {
  try {
    const name = date.toLocaleString("en-US", { timeZone, timeZoneName: "longOffset" });
    return name.match(/GMT([+-](?!00:00)\d\d:\d\d)/)?.[1] ?? "";
  } catch {
    return "";
  }
}

// moment writes a time as the clocks of a zone show it, with their offset.
export function moment(time, zone = "UTC") {
  const date = new Date(time), offset = offsetAt(date, zone);
  const ahead = -Date.parse(`1970-01-01T00:00${offset || "Z"}`);
  return `${new Date(date.getTime() + ahead).toISOString().slice(0, 19).replace("T", " ")} ${offset || "UTC"}`;
}

const days = new Intl.DateTimeFormat("en-GB", { dateStyle: "medium", timeZone: "UTC" });
const months = new Intl.DateTimeFormat("en-GB", { month: "short", year: "numeric", timeZone: "UTC" });

// daysOf gives the first and the last day of a day or a month.
export function daysOf(period) {
  if (period.length > 7) return { from: period, to: period };
  return { from: `${period}-01`, to: `${period}-${new Date(Date.UTC(period.slice(0, 4), period.slice(5), 0)).getUTCDate()}` };
}

export const isPeriod = (name) => ["hour", "day", "week", "month", "year"].includes(name);

// periodName takes a period as a tally writes it: 2026, 2026-03, 2026-W14, 2026-03-31 or 2026-03-31T09:00+02:00.
export function periodName(period) {
  if (period.includes("T")) return `${periodName(period.slice(0, 10))}, ${period.slice(11, 16)} ${period.slice(16)}`;
  return /^\d{4}-\d/.test(period) ? (period.length === 7 ? months : days).format(new Date(period)) : period;
}
