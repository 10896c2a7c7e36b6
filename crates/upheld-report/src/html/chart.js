// Signals with their bounds, bands and shaded stretches.

/** The index of the last point at or before `x`, or -1. */
function pointAt(points, x) {
  let [low, high] = [0, points.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (points[middle][0] <= x) low = middle + 1;
    else high = middle;
  }
  return low - 1;
}

const pointsInView = (points, [low, high]) => points.slice(Math.max(pointAt(points, low) - 1, 0), pointAt(points, high) + 2);

function prepareChart(chart, clock) {
  chart.on = chart.timed ? clock(chart.axis) : new Axis(chart.axis);
  chart.series.forEach((series, index) => Object.assign(series, { points: unpackPoints(series.points, 2), tone: series.tone ?? index }));
  chart.bands.forEach((band) => (band.points = unpackPoints(band.points, 3)));
  const ends = [...chart.series, ...chart.bands].flatMap(({ points }) => (points.length ? [points[0][0], points.at(-1)[0]] : []));
  chart.on.cover([...ends, ...chart.marks.map(([, x]) => x), ...chart.shades.flatMap(({ begin, end }) => [begin, end])]);
  const [low, high] = chart.on.range;
  if (!chart.timed) chart.on.cover([low - (high - low) / 50, high + (high - low) / 50]);
}

function valueRange({ series, bands, bounds, on }) {
  const values = [...series, ...bands].flatMap(({ points }) => pointsInView(points, on.view).flatMap((point) => point.slice(1)));
  const [low, high] = extent(values.concat(bounds.map(([, value]) => value)));
  const room = (high - low) * 0.1 || Math.abs(low) * 0.1 || 1;
  return [low - room, high + room];
}

function drawSeries(context, { tone, dashed, sloped }, points, held, x, y, [top, bottom]) {
  const pieces = [[]];
  context.fillStyle = colour(tone);
  for (const [at, value] of points) {
    const piece = pieces.at(-1);
    if (held && piece.length) piece.push([x(at), piece.at(-1)[1]]);
    if (Number.isFinite(value)) piece.push([x(at), y(value)]);
    else {
      // What has no place on the scale is a tick at its edge.
      context.fillRect(x(at) - 1, value < 0 ? bottom - 5 : top, 2, 5);
      pieces.push([]);
    }
  }
  pieces.forEach((piece) => line(context, piece, colour(tone), points.length > 1500 ? 1 : 1.6, dashed ? [5, 4] : []));
  if (dashed || sloped || points.length > (held ? 40 : 200)) return;
  for (const [at, value] of points) {
    context.beginPath();
    context.arc(x(at), y(value), held ? 2 : 3, 0, 7);
    context.fill();
  }
}

function drawBand(context, points, x, y) {
  const finite = points.filter((point) => point.every(Number.isFinite));
  context.beginPath();
  finite.forEach(([at, low]) => context.lineTo(x(at), y(low)));
  finite.reverse().forEach(([at, , high]) => context.lineTo(x(at), y(high)));
  Object.assign(context, { fillStyle: colour("good"), strokeStyle: colour("good"), lineWidth: 1, globalAlpha: 0.2 });
  context.fill();
  context.stroke();
  context.globalAlpha = 1;
}

function drawChart(chart, context, width, height, x) {
  const [top, bottom, right] = [4, height - AXIS_HEIGHT, width - RIGHT];
  const [low, high] = valueRange(chart);
  const y = (value) => bottom - ((value - low) / (high - low)) * (bottom - top);
  const scale = ticks(low, high, 5);
  // Labels too long for the margin count from the first, which is written out.
  const base = scale.some(([, text]) => text.length > 8) ? scale[0][0] : null;
  for (const [value, text] of scale) {
    line(context, [[LEFT, y(value)], [right, y(value)]], colour("line"));
    if (value === base) label(context, text, 0, y(value), "muted", "left");
    else label(context, base === null ? text : `+${Number((value - base).toPrecision(2)).toExponential().replace("+", "")}`, LEFT - 8, y(value), "muted", "right");
  }
  line(context, [[LEFT, bottom], [right, bottom]], colour("line"));
  chart.on.drawTicks(context, width, bottom);
  clipToPlot(context, width, bottom);
  for (const shade of chart.shades) {
    drawStretch(context, shade, x, top, bottom - top, 0.15);
    drawStretch(context, shade, x, bottom - 3, 3, 0.9);
  }
  chart.bands.forEach(({ points }) => drawBand(context, pointsInView(points, chart.on.view), x, y));
  for (const series of chart.series) {
    drawSeries(context, series, pointsInView(series.points, chart.on.view), chart.timed && !series.sloped, x, y, [top, bottom]);
  }
  for (const [text, value] of chart.bounds) {
    line(context, [[LEFT, y(value)], [right, y(value)]], colour("ink"), 1, [5, 4]);
    const isCrowded = chart.bounds.some(([, other]) => other > value && y(value) - y(other) < 16);
    label(context, text, right - 4, y(value) + (isCrowded ? 9 : -8), "ink", "right");
  }
  chart.marks.forEach(([text, at], index) => {
    const side = x(at) > width * 0.6 ? -1 : 1;
    line(context, [[x(at), top], [x(at), bottom]], colour("ink"), 1, [2, 3]);
    label(context, text, x(at) + 5 * side, top + 8 + 13 * (index % 4), "ink", side > 0 ? "left" : "right");
  });
}

/** The point to read out at `at`: a spike within reach of the cursor, or else the value held there. */
function pointUnder(points, at, reach, held) {
  const index = pointAt(points, at);
  if (!held) return points[index + 1] && !(at - points[index]?.[0] < points[index + 1][0] - at) ? points[index + 1] : points[index];
  const near = points.slice(pointAt(points, at - reach) + 1, pointAt(points, at + reach) + 1);
  if (near.length < 3) return points[index];
  const middle = near.map(([, value]) => value).sort((a, b) => a - b)[near.length >> 1];
  return near.reduce((best, point) => (Math.abs(point[1] - middle) > Math.abs(best[1] - middle) ? point : best));
}

function chartBlock(chart) {
  const plot = chart.on.plot(chart.timed ? "170px" : "260px", (...view) => drawChart(chart, ...view));
  const keys = [...chart.series, ...chart.bands].map(({ name, tone, points }) => {
    const readout = element("output");
    chart.on.onCursor.push((at) => {
      if (!nearScreen.has(plot.firstChild)) return;
      const point = at === null ? null : pointUnder(points, at, 2 * chart.on.perPixel(plot.clientWidth), chart.timed);
      const place = point && !chart.timed ? ` at ${short(point[0])}` : "";
      readout.textContent = point ? point.slice(1).map((value) => short(value)).join(" to ") + place : "";
    });
    return fill(tone === undefined ? legendKey("good", name, 0.3) : legendKey(tone, name), {}, [readout]);
  });
  const across = !chart.timed && element("span", { style: "margin-left: auto" }, `${chart.axis} →`);
  const tools = chart.on.tools(chart.timed ? chart.shades.filter(isFault) : []);
  return figure("chart", chart.title, tools, plot, element("div", { class: "legend" }, keys, across));
}
