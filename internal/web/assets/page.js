// Whatever comes from the server is set with textContent, never as markup.
const $ = (id) => document.getElementById(id);
const pageSize = 20;
const listing = { sort: "total", order: "desc", offset: 0 };
let samples = [];

const count = (n) => n.toLocaleString("en-US");

// Amounts stay strings: a float would lose cents.
function money(amount) {
  const [whole, fraction = ""] = amount.split(".");
  return `${whole.replace(/\B(?=(\d{3})+$)/g, ",")}.${fraction.padEnd(2, "0")}`;
}

// Leaving equal text alone keeps the user's selection.
function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

// fill gives a parent one child for each row of texts, reusing those that it has.
function fill(parent, rowTag, cells, rows) {
  while (parent.children.length > rows.length) parent.lastChild.remove();
  rows.forEach((texts, i) => {
    const row = parent.children[i] ?? parent.appendChild(document.createElement(rowTag));
    cells.forEach(([tag, className = ""], j) => {
      const cell = row.children[j] ?? row.appendChild(Object.assign(document.createElement(tag), { className }));
      setText(cell, texts[j]);
    });
  });
}

async function request(path, signal = AbortSignal.timeout(10000)) {
  const token = sessionStorage.getItem("token");
  const response = await fetch(path, { signal, headers: token ? { Authorization: `Bearer ${token}` } : {} });
  if (response.ok) return response;
  const problem = await response.json().catch(() => ({ error: response.statusText }));
  throw Object.assign(new Error(problem.error), { status: response.status });
}

const get = async (path) => (await request(path)).json();

function showState(state, label, notice = "") {
  $("state").dataset.state = state;
  setText($("state"), label);
  setText($("notice"), notice);
  $("notice").hidden = !notice;
  $("login").hidden = state !== "locked";
  $("main").hidden = state === "locked";
  $("main").classList.toggle("outdated", state === "disconnected");
}

async function showAddresses() {
  const query = () => String(new URLSearchParams({ ...listing, limit: pageSize }));
  const asked = query();
  const page = await get(`/v1/addresses?${asked}`);
  if (asked !== query()) return; // the user has moved on
  if (page.offset > 0 && page.offset >= page.count) return turn({ offset: 0 });

  setText($("money"), money(page.overall.total));
  setText($("orders"), count(page.overall.orders));
  $("empty").hidden = page.count > 0;
  $("totals").hidden = $("pages").hidden = page.count === 0;
  const body = $("totals").tBodies[0];
  fill(body, "tr", [["td"], ["td", "number"], ["td", "number"], ["td", "number wide"], ["td", "number wide"]],
    page.addresses.map((a) => [a.address, money(a.total), count(a.orders), money(a.paid), money(a.refund)]));
  const sizes = page.addresses.map((a) => Math.max(0, Number(a[listing.sort === "address" ? "total" : listing.sort])));
  sizes.forEach((size, i) => body.rows[i].cells[0].style.setProperty("--share", `${100 * size / (Math.max(...sizes) || 1)}%`));

  for (const button of document.querySelectorAll("[data-sort]")) {
    button.parentElement.ariaSort = button.dataset.sort === listing.sort ? `${listing.order}ending` : null;
  }
  const last = page.offset + page.addresses.length;
  setText($("range"), `${count(page.offset + 1)}–${count(last)} of ${count(page.count)}`);
  $("previous").disabled = page.offset === 0;
  $("next").disabled = last >= page.count;
}

// showStatus returns how many records a second were read over the last few seconds.
function showStatus(status) {
  const { counts } = status;
  const now = { at: performance.now(), read: counts.orders + counts.items };
  samples = [...samples.filter((s) => now.at - s.at < 8000 && s.read <= now.read), now];
  const rate = 1000 * (now.read - samples[0].read) / (now.at - samples[0].at) || 0;
  setText($("rate"), count(Math.round(rate)));
  setText($("lag"), count(status.lag));
  setText($("prefix"), [status.prefix === "ordertally" ? "" : status.prefix, status.currency].join(" "));
  setText($("warning"), status.warning && `Warning: ${status.warning}`);
  $("warning").hidden = !status.warning;
  setText($("counts"), `${count(counts.replaced)} replaced, ${count(counts.deleted)} deleted, ${count(counts.stale)} stale, ${count(counts.strays)} strays`);
  fill($("shards").tBodies[0], "tr", [["td"], ["td"], ["td", "number"]],
    [...Map.groupBy(status.shards, (s) => s.owner)].map(([owner, shards]) =>
      [owner || "nobody", shards.map((s) => s.shard).join(" "), count(shards.reduce((sum, s) => sum + s.lag, 0))]));
  return rate;
}

function showDeadLetters({ deadLetters }) {
  $("no-letters").hidden = deadLetters.length > 0;
  fill($("letters"), "li", [["span"], ["code"], ["span", "quiet"]],
    deadLetters.map((d) => [d.reason, d.value, `${d.origin}, ${new Date(d.time).toLocaleString()}`]));
}

async function refresh() {
  const [status, addresses, letters] = await Promise.allSettled([get("/v1/status"), showAddresses(), get("/v1/dead-letters?limit=5")]);
  if (letters.value) showDeadLetters(letters.value);
  if (status.value) {
    const rate = showStatus(status.value);
    const behind = !status.value.ready || addresses.reason || status.value.lag > Math.max(100, rate);
    return behind ? showState("catching-up", "Catching up") : showState("live", "Live");
  }
  const { reason } = status;
  if (reason.status === 401) return showState("locked", "Locked", sessionStorage.getItem("token") ? "That token is wrong." : "");
  setText($("rate"), "–");
  setText($("lag"), "–");
  showState("disconnected", "Disconnected", `${reason.status ? reason.message : "The aggregator does not answer"}. The figures may be out of date; trying again.`);
}

function turn(change) {
  Object.assign(listing, change);
  showAddresses().catch(refresh);
}

for (const button of document.querySelectorAll("[data-sort]")) {
  button.onclick = () => {
    const { sort } = button.dataset;
    const ascending = sort === listing.sort ? listing.order === "desc" : sort === "address";
    turn({ sort, order: ascending ? "asc" : "desc", offset: 0 });
  };
}
$("previous").onclick = () => turn({ offset: Math.max(0, listing.offset - pageSize) });
$("next").onclick = () => turn({ offset: listing.offset + pageSize });

$("login").onsubmit = (event) => {
  event.preventDefault();
  sessionStorage.setItem("token", $("token").value.trim());
  $("token").value = "";
  refresh();
};

$("lookup").onsubmit = async (event) => {
  event.preventDefault();
  // The space, which the server trims, keeps the browser from resolving an id such as ".." as a path.
  $("found").textContent = await get(`/v1/max-cost/${encodeURIComponent(` ${$("order-id").value}`)}`)
    .then((item) => `${item.goodsId}: ${money(item.cost)}`, (error) => `No result: ${error.message}`);
};

// A link could not carry the token.
for (const button of document.querySelectorAll("[data-file]")) {
  button.onclick = async () => {
    button.disabled = true;
    try {
      const href = URL.createObjectURL(await (await request(`/v1/downloads/${button.dataset.file}`, null)).blob());
      Object.assign(document.createElement("a"), { href, download: button.dataset.file }).click();
      setTimeout(() => URL.revokeObjectURL(href), 60000);
      $("download-error").textContent = "";
    } catch (error) {
      $("download-error").textContent = `The download failed: ${error.message}`;
    }
    button.disabled = false;
  };
}

for (;;) {
  if (!document.hidden && $("login").hidden) await refresh();
  await new Promise((resolve) => setTimeout(resolve, 1000));
}
