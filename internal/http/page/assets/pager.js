// The pages of a card's list.
import { onPress, setText } from "./dom.js";
import { count } from "./format.js";
import { change, route } from "./route.js";

const limit = 20;
const current = () => Number(route.page ?? 1);
const turnTo = (page, how) => change({ page: page > 1 ? page : null }, how);

export const paging = () => ({ limit, offset: (current() - 1) * limit });

// pager returns a function to call with the number of rows in all. If the page lies past them, that turns to the last
// page and returns false.
export function pager(card) {
  const nav = card.querySelector("nav");
  const [range, previous, next] = [["span", "range", ""], ["button", "previous", "Previous"], ["button", "next", "Next"]]
    .map(([tag, className, textContent]) => nav.appendChild(Object.assign(document.createElement(tag), { className, textContent })));
  let last = 1;
  range.role = "status";
  // Another page is read from its top. A selection would be left on other rows, and would hold the table still.
  const leaf = (page) => {
    getSelection().removeAllRanges();
    turnTo(page);
    if (card.getBoundingClientRect().top < 0) card.scrollIntoView();
  };
  onPress(previous, () => leaf(current() - 1));
  onPress(next, () => leaf(Math.min(last, current() + 1)));
  return (rows) => {
    last = Math.max(1, Math.ceil(rows / limit));
    if (current() > last) {
      turnTo(last, { replace: true });
      return false;
    }
    const { offset } = paging();
    setText(range, `${count(offset + 1)}–${count(Math.min(rows, offset + limit))} of ${count(rows)}`);
    previous.ariaDisabled = String(current() === 1);
    next.ariaDisabled = String(current() === last);
    previous.hidden = next.hidden = last === 1;
    nav.hidden = rows === 0;
    card.querySelector(".nothing").hidden = rows > 0;
    card.querySelector(".scrolls")?.toggleAttribute("hidden", rows === 0);
    return true;
  };
}
