// The horizontal axis that plots share: its zoom, its cursor, and the gestures that move them.

const LEFT = 56;
const RIGHT = 8;
const AXIS_HEIGHT = 20;

class Axis {
  constructor(unit) {
    Object.assign(this, { unit, whole: [Infinity, -Infinity], zoomed: null, cursor: null, onZoom: [], onCursor: [] });
  }

  cover(values) {
    if (values.length) this.whole = extent([...this.whole, ...extent(values)]);
  }

  get range() {
    const [low, high] = extent(this.whole);
    return low < high ? [low, high] : [low - 0.5, high + 0.5];
  }

  get view() {
    return this.zoomed ?? this.range;
  }

  zoom(centre, span) {
    const [low, high] = this.range;
    span = clamp(span, (high - low) * 1e-7, high - low);
    const start = clamp(centre - span / 2, low, high - span);
    this.zoomed = span < high - low ? [start, start + span] : null;
    this.onZoom.forEach((listener) => listener());
    this.point(this.cursor);
  }

  scale(factor, fixed = (this.view[0] + this.view[1]) / 2) {
    const [low, high] = this.view;
    this.zoom(fixed + ((low + high) / 2 - fixed) * factor, (high - low) * factor);
  }

  point(value) {
    this.cursor = value;
    this.onCursor.forEach((listener) => listener(value));
  }

  /** From a value to a pixel. Far pixels are pulled in, since a canvas drops them. */
  projection(width) {
    const [low, high] = this.view;
    return (value) => clamp(LEFT + ((value - low) / (high - low)) * (width - LEFT - RIGHT), -1e6, 1e6);
  }

  /** How much of the axis a pixel covers. */
  perPixel(width) {
    return (this.view[1] - this.view[0]) / (width - LEFT - RIGHT);
  }

  drawTicks(context, width, y, gridFrom = y) {
    const x = this.projection(width);
    for (const [value, text] of ticks(...this.view, (width - LEFT) / 90, /^(rows|steps)$/.test(this.unit) ? 1 : 0)) {
      line(context, [[x(value), gridFrom], [x(value), y + 3]], colour("line"));
      // Verdicts give late times in full, so the axis does too.
      const digits = Math.abs(value) >= 1e6 && Math.abs(value) < 1e9 ? `${value}` : text;
      label(context, this.unit === "s" ? `${digits} s` : digits, x(value), y + 12, "muted", x(value) > width - 28 ? "right" : "center");
    }
  }

  /** The cursor's place and the zoom buttons. `faults` are the stretches that "Next" visits. */
  tools(faults = []) {
    const readout = element("output", { class: "view" });
    const describe = () => {
      const view = this.zoomed ? this.view.map((value) => moment(value, this.unit)).join(" to ") : "";
      readout.textContent = this.cursor === null ? view : moment(this.cursor, this.unit);
    };
    this.onCursor.push(describe);
    describe();
    let visited = -1;
    const visit = () => {
      const { begin, end } = faults[++visited % faults.length];
      this.zoom((begin + end) / 2, Math.max((end - begin) * 4, Math.min(4, (this.range[1] - this.range[0]) / 5)));
    };
    faults.sort((a, b) => a.begin - b.begin);
    return [
      readout,
      faults.length > 0 && button("Next violation", "Zoom to the next violation", visit),
      button("+", "Zoom in", () => this.scale(0.5)),
      button("−", "Zoom out", () => this.scale(2)),
      button("Reset", "Show everything", () => this.zoom(0, Infinity)),
    ];
  }

  /** A canvas on this axis. `draw` also gets the projection. */
  plot(height, draw) {
    const canvas = surface(height, (context, width, tall) => draw(context, width, tall, this.projection(width)));
    const cursor = element("div", { class: "cursor", hidden: true });
    const selection = element("div", { class: "selection", hidden: true });
    const plot = element("div", { class: "plot" }, canvas, cursor, selection);
    const pixel = (event) => clamp(event.clientX - plot.getBoundingClientRect().left, LEFT, plot.clientWidth - RIGHT);
    const valueAt = (x) => this.view[0] + (x - LEFT) * this.perPixel(plot.clientWidth);
    let grabbed = null;
    const release = () => ([grabbed, selection.hidden] = [null, true]);
    fill(plot, {
      onpointerdown: (event) => {
        if (event.button !== 0) return;
        grabbed = pixel(event);
        plot.setPointerCapture(event.pointerId);
      },
      onpointermove: (event) => {
        const x = pixel(event);
        if (grabbed !== null && event.shiftKey) {
          this.zoom((this.view[0] + this.view[1]) / 2 + valueAt(grabbed) - valueAt(x), this.view[1] - this.view[0]);
          grabbed = x;
        } else if (grabbed !== null) {
          selection.hidden = false;
          Object.assign(selection.style, { left: `${Math.min(x, grabbed)}px`, width: `${Math.abs(x - grabbed)}px` });
        }
        this.point(valueAt(x));
      },
      onpointerup: (event) => {
        const [from, to] = [grabbed, pixel(event)];
        release();
        if (from !== null && Math.abs(to - from) > 4) this.zoom(valueAt((from + to) / 2), Math.abs(valueAt(to) - valueAt(from)));
      },
      onpointercancel: release,
      onpointerleave: () => this.point(null),
      ondblclick: () => this.zoom(0, Infinity),
      onwheel: (event) => {
        if (!event.ctrlKey && !event.metaKey) return;
        event.preventDefault();
        this.scale(Math.exp(clamp(event.deltaY, -40, 40) / 100), valueAt(pixel(event)));
      },
    }, []);
    this.onZoom.push(canvas.redraw);
    this.onCursor.push((value) => {
      const [low, high] = this.view;
      cursor.hidden = value === null || value < low || value > high;
      if (!cursor.hidden) cursor.style.left = `calc(${LEFT}px + (100% - ${LEFT + RIGHT}px) * ${(value - low) / (high - low)})`;
    });
    return plot;
  }
}

/** Fills a stretch, at least three pixels wide so that an instant shows. */
function drawStretch(context, { begin, end, tone }, x, top, height, alpha) {
  const width = Math.max(x(end) - x(begin), tone === "good" ? 1 : 3);
  Object.assign(context, { fillStyle: colour(tone), globalAlpha: alpha });
  context.fillRect((x(begin) + x(end) - width) / 2, top, width, height);
  context.globalAlpha = 1;
}

const isFault = ({ tone }) => tone === "bad" || tone === "warning";

function clipToPlot(context, width, height) {
  context.beginPath();
  context.rect(LEFT - 2, 0, width - LEFT - RIGHT + 4, height);
  context.clip();
}
