// Whatever comes from the server is set with textContent, never as markup.
export const $ = (id) => document.getElementById(id);

export const make = (tag, properties) => Object.assign(document.createElement(tag), properties);

// Leaving equal text alone keeps the user's selection.
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

// setContent takes a text, or {text, href} for a link.
function setContent(cell, content) {
  if (typeof content === "string") {
    cell.firstElementChild?.remove();
    return setText(cell, content);
  }
  if (!cell.firstElementChild) cell.replaceChildren(document.createElement("a"));
  cell.firstElementChild.href = content.href;
  setText(cell.firstElementChild, content.text);
}

// followFocus moves the child whose link has the focus to the place of that link among the new rows. It does so by moving
// the other children, since an element that is moved loses the focus. If the link is gone, the parent takes the focus,
// so that Enter never opens a row that the user did not choose.
function followFocus(parent, rowTag, rows) {
  const anchor = document.activeElement, children = [...parent.children];
  const was = children.findIndex((child) => child.contains(anchor));
  if (was < 0) return;
  let place = rows.findIndex((contents) => contents.some((content) => content.href === anchor.getAttribute("href")));
  // A choice such as the currency changes every link, and no row.
  const sameText = (content, j) => (content.text ?? content) === children[was].children[j].textContent;
  if (place < 0 && rows[was]?.every(sameText)) place = was;
  if (place < 0) {
    parent.tabIndex = -1;
    return parent.focus({ preventScroll: true });
  }
  for (let at = was; at > place; at--) parent.append(parent.firstElementChild);
  for (let at = was; at < place; at++) parent.prepend(children[was].nextElementSibling ?? document.createElement(rowTag));
}

// fill gives a parent one child for each row, reusing those that it has. A cell is named as "tag" or "tag.class".
export function fill(parent, rowTag, cells, rows) {
  followFocus(parent, rowTag, rows);
  while (parent.children.length > rows.length) parent.lastChild.remove();
  rows.forEach((contents, i) => {
    const row = parent.children[i] ?? parent.appendChild(document.createElement(rowTag));
    cells.forEach((name, j) => {
      const [tag, className = ""] = name.split(".");
      setContent(row.children[j] ?? row.appendChild(make(tag, { className })), contents[j]);
    });
  });
}

// fillTable gives a table its columns, each {title, text, sort}, and its rows. A column holds numbers unless it has text,
// and its heading is a button if it has a name to sort by. Unchanged headings stay, so that they keep the focus.
export function fillTable(table, columns, rows, lastRows = []) {
  if (table.dataset.columns !== JSON.stringify(columns)) {
    table.dataset.columns = JSON.stringify(columns);
    table.replaceChildren();
    table.createTHead().insertRow().append(...columns.map(({ title, text, sort }) => {
      const cell = make("th", { className: text ? "" : "number" });
      const holder = sort ? cell.appendChild(document.createElement("button")) : cell;
      if (sort) holder.dataset.sort = sort;
      holder.textContent = title;
      return cell;
    }));
    table.createTBody();
  }
  const cells = columns.map(({ text }) => text ? "td.text" : "td.number");
  fill(table.tBodies[0], "tr", cells, rows);
  fill(table.createTFoot(), "tr", cells, lastRows);
}

// setOptions takes [value, label] pairs. It leaves an unchanged list alone, since that may be open.
export function setOptions(select, options, chosen) {
  if (String([...select.options].map((o) => [o.value, o.text])) !== String(options)) {
    select.replaceChildren(...options.map(([value, label]) => new Option(label, value)));
  }
  if (select.value !== chosen) select.value = chosen;
}

// A button that is really disabled drops the keyboard's focus.
export function onPress(button, action) {
  button.onclick = () => { if (button.ariaDisabled !== "true") action(); };
}

// selectedIn says whether visible text is selected, and only within element.
export function selectedIn(element) {
  const selection = getSelection();
  return selection.toString().trim() !== "" && element.contains(selection.anchorNode) && element.contains(selection.focusNode);
}
