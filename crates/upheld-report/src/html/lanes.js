// Rows of stretches: intervals, events, and the truth of conditions.

function prepareLanes(block, clock) {
  block.on = clock(block.axis);
  block.on.cover(block.lanes.flatMap(({ stretches }) => stretches.flatMap(({ begin, end }) => [begin, end])));
}

const LEVELS = 8;

/** Puts overlapping intervals on levels of their own, and returns how many were needed. */
function stack(stretches) {
  const ends = [];
  for (const stretch of stretches.sort((a, b) => a.begin - b.begin)) {
    const free = ends.findIndex((end) => end <= stretch.begin);
    stretch.level = free >= 0 ? free : Math.min(ends.length, LEVELS - 1);
    ends[stretch.level] = Math.max(stretch.end, ends[stretch.level] ?? -Infinity);
  }
  return Math.max(ends.length, 1);
}

const laneOpacity = (tone) => ({ good: 0.4, muted: 0.35 })[tone] ?? 0.9;

/** Writes an interval's label on the part of it that is in sight, if it fits there. */
function drawLabel(context, { begin, end, tone, label }, x, width, top) {
  const [left, right] = [Math.max(x(begin), LEFT) + 4, Math.min(x(end), width - RIGHT) - 4];
  if (!label || right - left < 12) return;
  const font = "10px system-ui, sans-serif";
  Object.assign(context, { font, textAlign: "left", textBaseline: "middle", fillStyle: colour(tone === "muted" ? "ink" : "card") });
  if (context.measureText(label).width <= right - left) context.fillText(label, left, top + 6.5);
}

function laneRow({ name, link, stretches }, axis, intervals) {
  const levels = stack(intervals ? stretches : []);
  // Faults, and then short stretches, are drawn last, so that nothing hides them.
  const layer = ({ tone }) => ({ warning: 1, bad: 2 })[tone] ?? 0;
  stretches.sort((a, b) => layer(a) - layer(b) || b.end - b.begin - (a.end - a.begin));
  const plot = axis.plot(`${levels * 14}px`, (context, width, height, x) => {
    context.fillStyle = colour("well");
    context.fillRect(LEFT, 0, width - LEFT - RIGHT, height - 2);
    clipToPlot(context, width, height);
    for (const stretch of stretches) {
      const [top, tall] = "level" in stretch ? [stretch.level * 14, 12] : [0, height - 2];
      drawStretch(context, { ...stretch, tone: "well" }, x, top, tall, 1);
      drawStretch(context, stretch, x, top, tall, laneOpacity(stretch.tone));
      if (intervals) drawLabel(context, stretch, x, width, top);
    }
  });
  const readout = element("output");
  axis.onCursor.push((at) => {
    if (!nearScreen.has(plot.firstChild)) return;
    const reach = 2 * axis.perPixel(plot.clientWidth);
    const found = at !== null && stretches.findLast(({ begin, end }) => begin - reach <= at && at <= end + reach);
    const when = found && [...new Set([found.begin, found.end])].map((time) => moment(time, axis.unit)).join(" to ");
    readout.textContent = found ? [found.label, when].filter(Boolean).join(", ") : "";
  });
  return element("div", { class: "lane" }, element("div", { class: "lane-name", title: name }, linked(name, link), readout), plot);
}

function lanesBlock({ title, lanes, key, intervals, on }) {
  const rows = element("div");
  const made = new Map();
  const row = (lane) => made.get(lane) ?? made.set(lane, laneRow(lane, on, intervals)).get(lane);
  const { filter, more } = paged(rows, lanes, 20, row, (lane) => lane.name);
  const faults = lanes.flatMap(({ stretches }) => stretches.filter(isFault));
  const scale = on.plot(`${AXIS_HEIGHT}px`, (context, width) => on.drawTicks(context, width, 0));
  const keys = key.map(([tone, meaning]) => legendKey(tone, meaning, laneOpacity(tone)));
  const legend = keys.length > 0 && element("div", { class: "legend" }, keys, !intervals && legendKey("line", "unknown", 0.6));
  return figure("lanes", title, on.tools(faults), filter, rows, scale, legend, more);
}
