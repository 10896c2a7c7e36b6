// What every block uses: elements, numbers, colours, canvases and a player.

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (value !== null && value !== undefined && value !== false) node.setAttribute(name, value);
  }
  // `append` makes a text node of a string, so no text ever becomes markup.
  for (const child of children.flat()) if (child) node.append(child);
  return node;
}
const element = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const button = (label, title, onclick) => element("button", { title, onclick }, label);
const linked = (text, anchor) => element(anchor ? "a" : "span", { href: anchor ? `#${encodeURIComponent(anchor)}` : null }, text);
const figure = (kind, title, tools, ...body) =>
  element("figure", { "data-kind": kind }, element("figcaption", {}, title, element("span", { class: "tools" }, tools)), ...body);

const MARKS = {
  upheld: "M2.5 6.5l2.4 2.4L9.5 3.5",
  violated: "M3 3l6 6M9 3l-6 6",
  error: "M2.5 6h7",
  warned: "M6 2.2v4.3M6 9.6v.1",
  inconclusive: "M3.9 3.9a2.1 2 0 1 1 3.1 1.8c-.7.4-1 .7-1 1.3M6 10v.1",
};
const mark = (status) =>
  status && svg("svg", { class: `mark ${status}`, viewBox: "0 0 12 12", role: "img", "aria-label": status }, svg("path", { d: MARKS[status] }));

const INFINITIES = { inf: Infinity, "-inf": -Infinity };
const unpack = (text) => text.split(" ").slice(0, -1).map((word) => INFINITIES[word] ?? Number(word));
function unpackPoints(text, size) {
  const flat = unpack(text);
  return Array.from({ length: flat.length / size }, (_, row) => flat.slice(row * size, (row + 1) * size));
}

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const short = (value, digits = 7) =>
  Number.isFinite(value) ? String(Math.abs(value) >= 10 ** digits ? Math.round(value) : Number(value.toPrecision(digits))) : String(value).replace("Infinity", "inf");
const moment = (time, axis) => (axis === "s" ? `${time.toFixed(3)} s` : `${axis.replace(/s$/, "")} ${short(time)}`);

/** The least and greatest finite value. */
function extent(values) {
  let [low, high] = [Infinity, -Infinity];
  for (const value of values) {
    if (!Number.isFinite(value)) continue;
    low = Math.min(low, value);
    high = Math.max(high, value);
  }
  return low <= high ? [low, high] : [0, 1];
}

/** About `count` round values between `low` and `high`, each with its label. */
function ticks(low, high, count, least = 0) {
  const rough = Math.max((high - low) / Math.max(count, 1), least);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough * 0.99);
  const first = Math.ceil(low / step);
  return Array.from({ length: clamp(Math.floor(high / step) - first + 1, 0, 50) || 0 }, (_, index) => {
    const value = Number(((first + index) * step).toPrecision(14));
    const extreme = value !== 0 && (Math.abs(value) < 1e-4 || Math.abs(value) >= 1e6);
    return [value, extreme ? value.toExponential().replace("+", "") : String(value)];
  });
}

const toneVariable = (tone) => (typeof tone === "number" ? `--group${tone % 8}` : `--${tone}`);
const palette = new Map();
function colour(tone) {
  if (!palette.has(tone)) palette.set(tone, getComputedStyle(document.documentElement).getPropertyValue(toneVariable(tone)).trim());
  return palette.get(tone);
}
/** A sample of a line, or of an area if it has an `opacity`, and its name. */
const legendKey = (tone, name, opacity) =>
  element("span", {}, element("i", { class: opacity && "area", style: `background: var(${toneVariable(tone)}); opacity: ${opacity ?? 1}` }), name);

// A canvas is drawn only while it is near the screen, so a page of hundreds opens at once.
const nearScreen = new Set();
const resizes = new ResizeObserver((entries) => entries.forEach((entry) => entry.target.redraw()));
const scrolls = new IntersectionObserver(
  (entries) => {
    for (const { target, isIntersecting } of entries) {
      nearScreen[isIntersecting ? "add" : "delete"](target);
      target.redraw();
    }
  },
  { rootMargin: "2000px" },
);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => {
  palette.clear();
  nearScreen.forEach((canvas) => canvas.redraw());
});

/** A canvas that calls `draw(context, width, height)` whenever its size or the theme changes, and on `redraw()`. */
function surface(height, draw) {
  const canvas = element("canvas", { style: `height: ${height}` });
  canvas.redraw = () => {
    if (!nearScreen.has(canvas) || !canvas.clientWidth) return;
    const { clientWidth, clientHeight } = canvas;
    [canvas.width, canvas.height] = [clientWidth * devicePixelRatio, clientHeight * devicePixelRatio];
    const context = canvas.getContext("2d");
    context.scale(devicePixelRatio, devicePixelRatio);
    Object.assign(context, { font: "11px Inter, system-ui, sans-serif", lineJoin: "round", textBaseline: "middle" });
    draw(context, clientWidth, clientHeight);
  };
  resizes.observe(canvas);
  scrolls.observe(canvas);
  return canvas;
}

function line(context, points, style, width = 1, dashes = []) {
  context.beginPath();
  points.forEach(([x, y]) => context.lineTo(x, y));
  Object.assign(context, { strokeStyle: style, lineWidth: width });
  context.setLineDash(dashes);
  context.stroke();
  context.setLineDash([]);
}

/** Text with a rim in the colour behind it, so that it can be read over lines. */
function label(context, text, x, y, tone, textAlign, behind = "card") {
  Object.assign(context, { textAlign, fillStyle: colour(tone), strokeStyle: colour(behind), lineWidth: 3 });
  context.strokeText(text, x, y);
  context.fillText(text, x, y);
}

/** A slider and a play button over `count` frames. `show(index)` draws one, and returns its label. Opens on the last. */
function player(count, show, seconds = clamp(count / 12, 2, 12)) {
  const readout = element("output");
  const slider = element("input", { type: "range", min: 0, max: count - 1, value: count - 1, "aria-label": "Frame" });
  const toggle = button("Play", null, () => (timer ? pause() : play()));
  const update = () => (readout.textContent = show(slider.valueAsNumber));
  let timer = null;
  function pause() {
    clearInterval(timer);
    [timer, toggle.textContent] = [null, "Play"];
  }
  function play() {
    const [from, started] = [slider.valueAsNumber % (count - 1), performance.now()];
    toggle.textContent = "Pause";
    timer = setInterval(() => {
      slider.value = from + Math.floor(((performance.now() - started) / 1000 / seconds) * count);
      update();
      if (slider.valueAsNumber === count - 1) pause();
    }, 30);
  }
  slider.addEventListener("input", () => (pause(), update()));
  update();
  return element("div", { class: "player", hidden: count < 2 }, toggle, slider, readout);
}
