// A matrix over time.

// From dark to light, evenly in lightness, so that it reads in grey and to the colour-blind.
const RAMP = ["#2b1a5e", "#33508f", "#22898d", "#5cbf6a", "#f4e44b"];
const channels = (hex) => [1, 3, 5].map((at) => parseInt(hex.slice(at, at + 2), 16));

function rampColour(share) {
  const place = clamp(share, 0, 1) * (RAMP.length - 1);
  const [from, to] = [Math.floor(place), Math.ceil(place)].map((stop) => channels(RAMP[stop]));
  return from.map((channel, at) => channel + (to[at] - channel) * (place % 1));
}

function heatMapBlock({ title, axis, groups, frames }) {
  frames = frames.map((frame) => ({ ...frame, values: unpack(frame.values) })).filter(({ values }) => values.length);
  if (!frames.length) return null;
  const [low, high] = extent(frames.flatMap(({ values }) => extent(values)));
  const [canvas, readout] = [element("canvas"), element("output")];
  const paint = (value) => (groups ? channels(colour(value)) : rampColour((value - low) / (high - low || 1)));
  let shown;
  const controls = player(frames.length, (index) => {
    shown = frames[index];
    [canvas.width, canvas.height] = [shown.columns, Math.ceil(shown.values.length / shown.columns)];
    canvas.style.aspectRatio = clamp(canvas.width / canvas.height, 1 / 3, 10);
    const image = new ImageData(canvas.width, canvas.height);
    shown.values.forEach((value, at) => {
      if (groups ? Number.isInteger(value) && value >= 0 : !Number.isNaN(value)) image.data.set([...paint(value), 255], at * 4);
    });
    canvas.getContext("2d").putImageData(image, 0, 0);
    return moment(shown.time, axis);
  });
  canvas.addEventListener("pointermove", ({ offsetX, offsetY }) => {
    const cell = (offset, size, cells) => clamp(Math.floor((offset / size) * cells), 0, cells - 1);
    const [row, column] = [cell(offsetY, canvas.clientHeight, canvas.height), cell(offsetX, canvas.clientWidth, canvas.width)];
    readout.textContent = `[${row}, ${column}] = ${short(shown.values[row * shown.columns + column])}`;
  });
  canvas.addEventListener("pointerleave", () => (readout.textContent = ""));
  const ramp = element("i", { style: `background: linear-gradient(to top, ${RAMP})` });
  const scale = !groups && element("div", { class: "scale" }, ramp, [short(high, 4), "", short(low, 4)].map((text) => element("span", {}, text)));
  return figure("heat_map", title, readout, element("div", { class: "heat" }, canvas, scale), controls);
}
