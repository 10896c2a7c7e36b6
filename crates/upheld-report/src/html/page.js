// The page: a header, then each section, which is built when it first opens.

const BLOCKS = {
  text: (text) => element("p", {}, text),
  code: (code) => element("pre", {}, code),
  facts: (facts) => element("dl", {}, facts.map(([name, value]) => element("div", {}, element("dt", {}, name), element("dd", {}, value)))),
  findings: findingsBlock,
  table: tableBlock,
  witness: witnessBlock,
  chart: chartBlock,
  lanes: lanesBlock,
  heat_map: heatMapBlock,
  graph: graphBlock,
  animation: animationBlock,
};

const clocks = new Map();
const anchors = new Map();

function sectionCard({ title, status, anchor, clock, folded, blocks }) {
  const axisOf = (unit) => {
    const key = JSON.stringify([clock, unit]);
    return clocks.get(key) ?? clocks.set(key, new Axis(unit)).get(key);
  };
  blocks.forEach(({ kind, data }) => ({ chart: prepareChart, lanes: prepareLanes })[kind]?.(data, axisOf));
  const body = element("div", { class: "blocks" });
  const build = () => body.hasChildNodes() || fill(body, {}, blocks.map(({ kind, data }) => BLOCKS[kind](data)));
  const head = title && element("summary", {}, mark(status), element("h2", {}, title));
  const card = element(title ? "details" : "div", { class: "section", open: !folded, ontoggle: build }, head, body);
  if (anchor) anchors.set(anchor, card);
  return { card, build: () => (title && folded) || build() };
}

function reveal(hash) {
  const card = anchors.get(decodeURIComponent(hash.slice(1)));
  if (!card) return;
  card.open = true;
  card.scrollIntoView();
}

const report = JSON.parse(document.getElementById("data").textContent);
const cards = report.sections.filter(({ blocks }) => blocks.length).map(sectionCard);
cards.forEach(({ build }) => build());
document.getElementById("plain").replaceWith(
  element("header", { class: report.status }, mark(report.status), element("div", {}, element("h1", {}, report.title), element("p", {}, report.summary))),
  element("main", {}, cards.map(({ card }) => card)),
  element("footer", {}, clocks.size > 0 && "Drag across a plot to zoom, shift-drag to pan, and double-click to reset. ", "Made by upheld."),
);
document.addEventListener("click", ({ target }) => reveal(target.closest("a")?.hash ?? ""));
addEventListener("hashchange", () => reveal(location.hash));
reveal(location.hash);
