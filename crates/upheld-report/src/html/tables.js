// Lists of verdicts, and tables that sort.

const URGENCY = ["error", "violated", "inconclusive", "warned", "upheld"];
const natural = new Intl.Collator("en", { numeric: true });

/** Shows `page` of the items at a time in `parent`, with a filter and a button for more if they do not fit. */
function paged(parent, items, page, render, textOf) {
  let shown = page;
  const filter = element("input", { type: "search", placeholder: "Filter", "aria-label": "Filter", hidden: items.length <= 20 });
  const more = element("button", { class: "more", onclick: () => ((shown *= 10), refresh()) });
  function refresh() {
    const wanted = filter.value.toLowerCase();
    const matching = items.filter((item) => textOf(item).toLowerCase().includes(wanted));
    parent.replaceChildren(...matching.slice(0, shown).map(render));
    more.hidden = matching.length <= shown;
    more.textContent = `Show more (${matching.length - shown} left)`;
  }
  filter.addEventListener("input", refresh);
  refresh();
  return { filter, more, refresh };
}

function findingsBlock({ items }) {
  const list = element("div", { class: "findings" });
  const render = ({ name, status, headline, details, link }) =>
    element(
      "div",
      { class: `finding ${status}` },
      element("span", { class: "name" }, mark(status), linked(name, link)),
      element("div", {}, element("p", { class: "headline" }, headline), details.map((text) => element("p", {}, text))),
    );
  const { filter, more } = paged(list, items, 20, render, (item) => `${item.name} ${item.headline}`);
  return element("div", {}, filter, list, more);
}

/** The most urgent first, and among violations the most frequent. */
function compareCells(a, b) {
  const byNumber = ((a.order ?? Infinity) - (b.order ?? Infinity)) * (a.status ? -1 : 1);
  return URGENCY.indexOf(a.status ?? "upheld") - URGENCY.indexOf(b.status ?? "upheld") || byNumber || natural.compare(a.text, b.text);
}

function tableBlock({ columns, rows }, { sortable = true } = {}) {
  const isNumber = (cell) => !cell.text || ("order" in cell && !cell.status);
  const alignment = columns.map((_, at) => (rows.some((row) => row[at].text) && rows.every((row) => isNumber(row[at])) ? "numeric" : null));
  const cell = ({ text, status, link }, at) =>
    element("td", { class: status ? `judged ${status}` : alignment[at] }, mark(status), linked(text || (link ? "why" : ""), link));
  const body = element("tbody");
  const page = clamp(Math.floor(5000 / columns.length), 10, 200);
  const { filter, more, refresh } = paged(body, rows, page, (row) => element("tr", {}, row.map(cell)), (row) => row.map((cell) => cell.text).join(" "));
  function sortBy(at) {
    const sign = heads[at].getAttribute("aria-sort") === "ascending" ? -1 : 1;
    heads.forEach((head) => head.removeAttribute("aria-sort"));
    heads[at].setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    rows.sort((a, b) => sign * compareCells(a[at], b[at]));
    refresh();
  }
  const heads = columns.map((name, at) => element("th", { class: alignment[at] }, sortable ? button(name, "Sort", () => sortBy(at)) : name));
  const table = element("table", {}, element("thead", {}, element("tr", {}, heads)), body);
  return element("div", {}, filter, element("div", { class: "scroll" }, table), more);
}

function witnessBlock({ title, table }) {
  return figure("witness", title, [], element("div", { class: "witness" }, tableBlock(table, { sortable: false })));
}
