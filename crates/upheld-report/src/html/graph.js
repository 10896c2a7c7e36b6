// A state machine in columns by distance from its start, and runs that step through it.

const STATE_RADIUS = 17;
const MOST_STATES = 400;

/** The states in columns, breadth first. Those on a path come first where there are too many to draw. */
function stateColumns({ start, paths }, links) {
  const onPath = new Set(paths.flatMap(([, states]) => states));
  const seen = new Set([start]);
  const columns = [[start]];
  for (const column of columns) {
    const next = [];
    for (const to of column.flatMap((from) => [...(links.get(from)?.keys() ?? [])])) {
      if (!seen.has(to) && (seen.size < MOST_STATES || onPath.has(to))) next.push(to), seen.add(to);
    }
    if (next.length) columns.push(next);
  }
  return columns;
}

/** The outline of an edge, and the place of its label. Edges bend, so that opposite ones lie apart. */
function edgeCurve([x1, y1], [x2, y2]) {
  if (x1 === x2 && y1 === y2) return { d: `M${x1 - 9} ${y1 - 15}c-14 -30 32 -30 18 0`, at: [x1, y1 - 47] };
  const length = Math.hypot(x2 - x1, y2 - y1);
  const bend = length > 260 ? Math.min(0.3, 150 / length) : 0.16;
  const [cx, cy] = [(x1 + x2) / 2 + (y2 - y1) * bend, (y1 + y2) / 2 - (x2 - x1) * bend];
  const rim = (x, y) => [x + ((cx - x) * STATE_RADIUS) / Math.hypot(cx - x, cy - y), y + ((cy - y) * STATE_RADIUS) / Math.hypot(cx - x, cy - y)];
  return { d: `M${rim(x1, y1)}Q${cx} ${cy} ${rim(x2, y2)}`, at: [(x1 + x2 + 2 * cx) / 4, (y1 + y2 + 2 * cy) / 4] };
}

function graphBlock(graph) {
  const links = new Map();
  for (const [from, to, text] of graph.edges) {
    if (!links.has(from)) links.set(from, new Map());
    links.get(from).set(to, [...(links.get(from).get(to) ?? []), text]);
  }
  const columns = stateColumns(graph, links);
  const pitch = clamp(940 / Math.max(columns.length - 1, 1), 90, 240);
  const rows = Math.max(...columns.map((column) => column.length));
  const [width, height] = [(columns.length - 1) * pitch + 180, rows * clamp(560 / rows, 58, 84) + 110];
  const places = new Map(columns.flatMap((column, depth) => column.map((state, row) => [state, [90 + depth * pitch, 30 + ((row + 0.5) * (height - 40)) / column.length]])));
  const brief = (text, most) => (text.length > most ? `${text.slice(0, most - 1)}…` : text);
  const edges = [...links].flatMap(([from, targets]) =>
    [...targets].filter(([to]) => places.has(from) && places.has(to)).map(([to, texts]) => {
      const { d, at: [x, y] } = edgeCurve(places.get(from), places.get(to));
      const text = brief(texts[0], 24) + (texts.length > 1 ? ` +${texts.length - 1}` : "");
      return { from, node: svg("g", { class: "edge" }, svg("title", {}, texts.join("\n")), svg("path", { d }), svg("text", { x, y }, text)) };
    }),
  );
  const listing = element("pre", { hidden: true, style: "margin-top: 8px" });
  function highlight(state) {
    edges.forEach(({ from, node }) => node.classList.toggle("near", from === state));
    const lines = [...(links.get(state) ?? [])].flatMap(([to, texts]) => texts.map((text) => `${graph.states[state]} → ${graph.states[to]}   ${text}`));
    Object.assign(listing, { textContent: lines.join("\n"), hidden: !lines.length });
  }
  const states = [...places].map(([state, [x, y]]) => {
    const name = graph.states[state] ?? String(state);
    const hover = { class: "state", onpointerenter: () => highlight(state) };
    return svg("g", hover, svg("title", {}, name), svg("circle", { cx: x, cy: y, r: STATE_RADIUS }), svg("text", { x, y }, brief(name, 5)));
  });
  const arrow = svg("marker", { id: "arrow", viewBox: "0 0 8 8", refX: 8, refY: 4, markerWidth: 8, markerHeight: 8, markerUnits: "userSpaceOnUse", orient: "auto" }, svg("path", { d: "M0 1L8 4L0 7z" }));
  const [startX, startY] = places.get(graph.start);
  const entry = svg("g", { class: "edge" }, svg("path", { d: `M${startX - 48} ${startY}h${48 - STATE_RADIUS}` }));
  const trails = svg("g", { class: "trail" });
  const dense = edges.length > 10;
  const picture = svg("svg", { class: dense ? "graph dense" : "graph", viewBox: `0 0 ${width} ${height}`, style: `width: clamp(${width * 0.7}px, 100%, ${width}px)` }, arrow, trails, entry, edges.map(({ node }) => node), states);

  const drawTrails = (step) => {
    trails.replaceChildren(...graph.paths.map(([, path], run) => {
      const visited = path.slice(0, step + 1).map((state) => places.get(state)).filter(Boolean);
      const moves = visited.slice(1).map((to, at) => svg("path", { d: edgeCurve(visited[at], to).d, transform: `translate(0 ${run * 3})` }));
      const rings = visited.slice(-1).map(([cx, cy]) => svg("circle", { cx, cy, r: STATE_RADIUS + 2 + run * 4 }));
      return svg("g", { style: `stroke: var(${toneVariable(run)})` }, moves, rings);
    }));
    return `step ${step}`;
  };
  const steps = Math.max(0, ...graph.paths.map(([, path]) => path.length));
  const hints = [places.size < graph.states.length && `${places.size} of ${graph.states.length} states are drawn.`, dense && "Point at a state to read its edges."];
  const legend = element("div", { class: "legend" }, graph.paths.map(([name], run) => legendKey(run, name)));
  const controls = steps > 0 && player(steps, drawTrails, Math.min(steps * 0.6, 15));
  return figure("graph", graph.title, element("output", {}, hints.filter(Boolean).join(" ")), element("div", { class: "stage wide" }, picture), controls, steps > 0 && legend, listing);
}
