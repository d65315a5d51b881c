// The orders of an address, and one order.
import { find, segment, withQuery } from "./api.js";
import { $, fill, fillFigures, setText } from "./dom.js";
import { Feed } from "./feed.js";
import { moment, money } from "./format.js";
import { pager, paging } from "./pager.js";
import { link, route, view, visit } from "./route.js";
import { scope, subject } from "./scope.js";
import { status } from "./status.js";

const card = $("address-orders"), rows = card.querySelector("tbody"), turn = pager(card);

export const indexed = () => status.answer.orderIndex !== "off";

new Feed({
  card, rows, subject,
  path: () => view() === "address" && scope() && indexed() && withQuery(`/v1/addresses/${segment(route.address)}/orders`, { ...scope(), ...paging() }),
  show({ orders, count }) {
    if (!turn(count)) return;
    fillFigures(rows, orders.map((order) => [
      { text: order.orderId, href: link({ order: order.orderId }) },
      money(order.total), money(order.paid), money(order.refund),
      order.createdAt ? order.day ?? moment(order.createdAt) : "–",
    ]));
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
  path: () => view() === "order" && status.answer && `/v1/orders/${segment(route.order)}`,
  subject: () => route.order,
  show(order) {
    const amount = (value, unit = order.currency) => value && `${money(value)} ${unit ?? ""}`.trim();
    const currency = route.currency === null ? null : order.currency;
    fill($("found"), "div", ["dt", "dd"], [
      ["Address", order.address && { text: order.address, href: link({ address: order.address, currency }) }],
      ["Total", amount(order.total)], ["Paid", amount(order.paid)], ["Refund", amount(order.refund)],
      ["Dearest item", order.dearest ? `${order.dearest.goodsId}: ${amount(order.dearest.cost, order.dearest.currency ?? "")}` : order.orderId && "It has no items"],
      ["Counts on", order.createdAt && order.day],
      ["Created", order.createdAt && moment(order.createdAt)], ["Updated", order.updatedAt && moment(order.updatedAt)],
    ].filter(([, value]) => value));
    setText($("order-note"), remark(order));
  },
});

$("lookup").onsubmit = (event) => {
  event.preventDefault();
  const order = $("order-id").value.trim();
  if (order) visit(link({ order }));
};
