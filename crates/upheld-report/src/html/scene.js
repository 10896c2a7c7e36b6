// Moving shapes. The projection is parallel, so a rounded convex shape's outline is its points' hull, thickened.

function hull(points) {
  const sorted = [...points].sort((a, b) => a[0] - b[0] || a[1] - b[1]);
  const half = (ordered) => {
    const kept = [];
    const turnsLeft = (a, b, c) => (b[0] - a[0]) * (c[1] - a[1]) > (b[1] - a[1]) * (c[0] - a[0]);
    for (const point of ordered) {
      while (kept.length > 1 && !turnsLeft(kept.at(-2), kept.at(-1), point)) kept.pop();
      kept.push(point);
    }
    return kept;
  };
  return [...half(sorted), ...half(sorted.reverse()).slice(1)];
}

/** The edges of a small solid, as pairs of indices: those pairs of corners that lie on two of its faces. */
function creases(points) {
  if (points.length < 4 || points.length > 12) return [];
  const minus = (a, b) => a.map((value, axis) => value - b[axis]);
  const faces = new Map();
  points.forEach((a, i) => points.slice(0, i).forEach((b, j) => points.slice(0, j).forEach((c) => {
    const [u, v] = [minus(b, a), minus(c, a)];
    const normal = [u[1] * v[2] - u[2] * v[1], u[2] * v[0] - u[0] * v[2], u[0] * v[1] - u[1] * v[0]];
    const heights = points.map((point) => minus(point, a).reduce((sum, value, axis) => sum + value * normal[axis], 0));
    const sides = heights.map((height) => (Math.abs(height) <= 1e-4 * Math.hypot(...normal) * Math.hypot(...u) ? 0 : Math.sign(height)));
    if (sides.includes(1) !== sides.includes(-1)) faces.set(String(sides.map(Math.abs)), sides);
  })));
  const pairs = points.flatMap((_, i) => points.slice(0, i).map((_, j) => [i, j]));
  return pairs.filter(([i, j]) => [...faces.values()].filter((sides) => !sides[i] && !sides[j]).length > 1);
}

function drawShape(context, shape, points, scale) {
  const outline = hull(points);
  const width = Math.max(2 * shape.radius * scale, points.length === 1 ? 6 : points.length === 2 ? 3 : 0);
  // One path of arcs round the corners, so that a see-through shape has an even colour.
  const corners = outline.filter((point, at) => at === 0 || point[0] !== outline[at - 1][0] || point[1] !== outline[at - 1][1]);
  const normal = (from, to) => Math.atan2(from[0] - to[0], to[1] - from[1]);
  context.beginPath();
  if (corners.length < 3) context.arc(corners[0][0], corners[0][1], width / 2, 0, 7);
  else corners.slice(1).forEach((point, at) => context.arc(point[0], point[1], width / 2, normal(corners[at], point), normal(point, corners[at + 2] ?? corners[1])));
  context.closePath();
  Object.assign(context, { fillStyle: colour(shape.tone), globalAlpha: shape.faint ? 0.15 : 0.9 });
  context.fill();
  const edge = colour(shape.faint ? shape.tone : "well");
  Object.assign(context, { strokeStyle: edge, lineWidth: 1, globalAlpha: 0.6 });
  context.stroke();
  (shape.creases ??= creases(shape.points)).forEach(([i, j]) => line(context, [points[i], points[j]], edge, 0.6));
  context.globalAlpha = 1;
}

/** The extent of some shapes along each axis, after a turn. */
function reach(shapes, turn) {
  const balls = shapes.flatMap(({ points, radius }) => points.map((point) => [turn(point), radius]));
  return [0, 1, 2].map((along) => extent(balls.flatMap(([centre, radius]) => [centre[along] - radius, centre[along] + radius])));
}

function animationBlock({ title, axis, spatial, scenery, frames }) {
  if (!frames.length) frames = [{ time: 0, caption: "", shapes: [] }];
  const all = [...scenery, ...frames.flatMap(({ shapes }) => shapes)];
  all.forEach((shape) => (shape.points = unpackPoints(shape.points, 3)));
  const box = reach(all, (point) => point);
  const size = box.map(([low, high]) => high - low);
  const VIEWS = { "3D": [-0.7, 0.45], Top: [0, Math.PI / 2], Front: [0, 0], Side: [-Math.PI / 2, 0] };
  let [shown, magnified] = [frames.at(-1), 1];
  let yaw, pitch, whole, ending;
  /** Right, up and away from the eye. */
  const turned = ([x, y, z]) => {
    const [right, back] = [x * Math.cos(yaw) - y * Math.sin(yaw), x * Math.sin(yaw) + y * Math.cos(yaw)];
    return [right, back * Math.sin(pitch) + z * Math.cos(pitch), back * Math.cos(pitch) - z * Math.sin(pitch)];
  };
  function look(angles) {
    [yaw, pitch] = angles;
    [whole, ending] = [reach(all, turned), reach(frames.at(-1).shapes, turned)];
    canvas.redraw();
  }

  const canvas = surface("min(460px, 90vw)", (context, width, height) => {
    const scale = Math.min(...[width - 70, height - 56].map((room, along) => room / (whole[along][1] - whole[along][0] || 1e-9))) * magnified;
    // Zooming in closes on the last frame, where a counterexample ends.
    const pull = Math.max(1 - 1 / magnified, 0);
    const centre = [0, 1].map((along) => ((whole[along][0] + whole[along][1]) * (1 - pull) + (ending[along][0] + ending[along][1]) * pull) / 2);
    const project = (point) => {
      const [right, up, away] = turned(point);
      return [width / 2 + (right - centre[0]) * scale, height / 2 - (up - centre[1]) * scale, away];
    };
    const floor = clamp(0, ...box[2]);
    for (const along of [0, 1]) {
      for (const [value, text] of ticks(...box[along], Math.min(8, (size[along] * scale) / 45))) {
        const ends = box[1 - along].map((other) => project(along ? [other, value, floor] : [value, other, floor]));
        line(context, ends, colour("line"));
        if (Math.abs(pitch) > 0.2) label(context, text, ends[0][0] - along * 6, ends[0][1] + (1 - along) * 10, "muted", along ? "right" : "center", "well");
      }
    }
    const placed = [...scenery, ...shown.shapes].filter(({ points }) => points.length).map((shape) => {
      const points = shape.points.map(project);
      return { shape, points, middle: [0, 1, 2].map((along) => points.reduce((sum, point) => sum + point[along], 0) / points.length) };
    });
    if (spatial) placed.sort((a, b) => b.middle[2] - a.middle[2]);
    placed.forEach(({ shape, points }) => drawShape(context, shape, points, scale));
    for (const { shape, points, middle } of placed) {
      if (shape.label) label(context, shape.label, middle[0], extent(points.map(([, y]) => y))[0] - shape.radius * scale - 9, "ink", "center", "well");
    }
  });
  look(VIEWS[spatial ? "3D" : "Top"]);
  canvas.className = spatial ? "stage turnable" : "stage";
  canvas.addEventListener("pointermove", (event) => {
    if (!spatial || !event.buttons) return;
    look([yaw + event.movementX / 120, clamp(pitch + event.movementY / 120, -Math.PI / 2, Math.PI / 2)]);
  });
  const caption = element("p", { class: "caption", hidden: frames.every((frame) => !frame.caption) });
  const controls = player(frames.length, (index) => {
    shown = frames[index];
    caption.textContent = shown.caption;
    canvas.redraw();
    return moment(shown.time, axis);
  });
  const views = Object.entries(spatial ? VIEWS : {}).map(([name, angles]) => button(name, null, () => look(angles)));
  const zooms = [["+", "Zoom in", 1.4], ["−", "Zoom out", 1 / 1.4]].map(([text, name, by]) => button(text, name, () => ((magnified *= by), canvas.redraw())));
  return figure("animation", title, [...views, ...zooms], canvas, controls, caption);
}
