// The orders of an address or of a tally's row, and one order.
import { find, segment, withQuery } from "./api.js";
import { $, fill, fillTable, setText } from "./dom.js";
import { Feed } from "./feed.js";
import { addressFigures, figure, heading, moment, money } from "./format.js";
import { pager, paging } from "./pager.js";
import { link, route, view, visit } from "./route.js";
import { currency, scope, subject } from "./scope.js";
import { status } from "./status.js";
import { results, rowValues, tally, zone } from "./tallies.js";

const card = $("address-orders"), table = card.querySelector("table"), turn = pager(card);

// Without a status, as while Kafka is away, the page asks for orders and lets the server say if it has no index.
export const indexed = () => status.answer?.orderIndex !== "off";

const created = (order) => order.createdAt ? moment(order.createdAt, zone()) : "–";

// An order in a tally shows what it adds to the row, which for a tally of lines is not the whole order.
function showOrders(orders, overall) {
  const figures = (tally()?.figures ?? addressFigures).filter(({ name }) => name !== "orders");
  const numbers = (row) => figures.map((column) => figure(row, column, currency()));
  const columns = [
    { title: "Order", text: true }, ...route.tally ? [{ title: "Address", text: true }] : [],
    ...figures.map(({ name }) => ({ title: heading(name) })), { title: "Created" },
  ];
  fillTable(table, columns, orders.map((order) => [
    { text: order.orderId, href: link({ order: order.orderId }) },
    ...route.tally ? [order.address, ...numbers(order.shares[0])] : numbers(order), created(order),
  ]), route.tally && overall ? [["All orders", "", ...numbers(overall), ""]] : []);
}

function path() {
  if (!scope() || !indexed()) return null;
  if (view() === "address") return withQuery(`/v1/addresses/${segment(route.address)}/orders`, { ...scope(), ...paging() });
  const filters = Object.fromEntries(rowValues().map(([name, value]) => [`where.${name}`, value]));
  return view() === "row" && withQuery(`${tally().path}/orders`, { ...filters, ...scope(), ...paging() });
}

new Feed({
  card, rows: table, subject, path,
  show({ orders, count, overall }) {
    if (turn(count)) showOrders(orders, count > 1 && overall[0]);
  },
});

// Items may be there without their order, and need no index.
async function load(path, signal) {
  const id = segment(route.order);
  return (indexed() && await find(path, signal)) || { dearest: await find(`/v1/max-cost/${id}`, signal) };
}

function remark({ orderId, dearest }) {
  if (orderId) return "";
  if (!indexed()) return `${dearest ? "" : "This order has no items. "}For its address and money, start this aggregator with --index-orders.`;
  return dearest ? "Only its items are known: no order with this id counts." : "No order with this id counts: it has not arrived, or was deleted or refused.";
}

new Feed({
  card: $("order"), load,
  path: () => view() === "order" && results.answer && `/v1/orders/${segment(route.order)}`,
  subject: () => route.order,
  show(order) {
    const amount = (value, unit = order.currency) => value && `${money(value, unit)} ${unit ?? ""}`.trim();
    const time = (value) => value && moment(value, zone());
    // Only a link that says so changes the currency.
    const elsewhere = order.address && route.currency !== null && order.currency !== currency() && {
      text: `See this address ${order.currency ? `in ${order.currency}` : "with no currency"}`,
      href: link({ address: order.address, currency: order.currency }),
    };
    fill($("found"), "div", ["dt", "dd"], [
      ["Address", order.address && { text: order.address, href: link({ address: order.address }) }], ["Currency", elsewhere],
      ["Total", amount(order.total)], ["Paid", amount(order.paid)], ["Refund", amount(order.refund)],
      ...Object.entries(order.amounts ?? {}).map(([name, value]) => [heading(name), money(value, order.currency)]),
      ...Object.entries(order.labels ?? {}).map(([name, value]) => [heading(name), value]),
      ["Dearest item", order.dearest ? `${order.dearest.goodsId}: ${amount(order.dearest.cost, order.dearest.currency ?? "")}` : order.orderId && "It has no items"],
      ["Counts on", order.createdAt && order.day],
      ["Created", time(order.createdAt)], ["Updated", time(order.updatedAt)],
    ].filter(([, value]) => value));
    setText($("order-note"), remark(order));
  },
});

$("lookup").onsubmit = (event) => {
  event.preventDefault();
  const order = $("order-id").value.trim();
  if (order) visit(link({ order }));
};
