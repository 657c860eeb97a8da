// A solid with numbered marks, before and after one of its rotations, and the two mirrors that make the rotation.
// uses: counted
/* global counted */

const DEGREES_A_PIXEL = 0.6; // of a drag

const dot = (a, b) => a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
const cross = (a, b) => [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]];
const mix = (s, a, t = 0, b = a) => a.map((x, i) => s * x + t * b[i]);
const unit = (a) => mix(1 / Math.sqrt(dot(a, a)), a);
const radians = (angle) => (Math.PI * angle) / 180;
const degrees = (angle) => `${Math.round((180 * angle) / Math.PI)}\u00b0`;

function turned(point, axis, angle) {
  const along = mix(dot(axis, point), axis);
  return mix(1, along, 1, mix(Math.cos(angle), mix(1, point, -1, along), Math.sin(angle), cross(axis, point)));
}

// Two reflections turn space about the line where their mirrors meet, by twice the angle between them.
function rotation(keys) {
  const [first, other] = keys.map(unit);
  const second = mix(dot(first, other) < 0 ? -1 : 1, other);
  return { mirrors: [first, second], axis: unit(cross(first, second)), angle: 2 * Math.acos(dot(first, second)) };
}

// `place` takes the solid's points to where they are drawn, and `view` does so for the axis and the mirrors.
// `zoom` enlarges the marks, for a picture that is drawn small.
function picture(title, solid, place, view, axis, mirrors, zoom) {
  const at = ([x, y]) => [150 + 105 * x, 144 - 105 * y];
  const line = (a, b, style) => svg("polyline", { points: `${at(a)} ${at(b)}`, "stroke-linecap": "round", ...style });
  const corners = solid.corners.map(place);
  const faces = solid.faces.map((face) => face.map((i) => corners[i]));
  const facing = (face) => face.reduce((depth, corner) => depth + corner[2], 0) > 0;
  const outline = (face) =>
    svg("polygon", { points: face.map(at).join(" "), fill: "none", stroke: "currentColor", "stroke-linejoin": "round", ...(facing(face) ? { "stroke-width": 1.8 } : { opacity: 0.12 }) });
  const visible = (point) =>
    faces.filter(facing).some((face) => {
      const outward = face.reduce((sum, corner) => mix(1, sum, 1, corner));
      return Math.abs(dot(outward, point) - dot(outward, face[0])) < 1e-3;
    });
  const marks = solid.marks.flatMap((points, label) => points.map((point) => ({ label, point: place(point) })));
  marks.sort((a, b) => a.point[2] - b.point[2]);
  const crowded = (point) => marks.length > 8 && point[2] < 0.3; // labels would overlap near the outline
  const mark = ({ label, point }) => {
    const [x, y] = at(point);
    if (!visible(point) || crowded(point)) return svg("circle", { cx: x, cy: y, r: 4 * zoom, fill: OTHER_COLOURS[label], opacity: 0.35 });
    return [
      svg("circle", { cx: x, cy: y, r: 10 * zoom, fill: "white", stroke: OTHER_COLOURS[label], "stroke-width": 4 }),
      svg("text", { class: "mark", x, y: y + 4.5 * zoom, fill: "#111", "font-size": 13 * zoom }, `${label + 1}`),
    ];
  };
  const disc = (key, index) => {
    const rim = Array.from({ length: 48 }, (_, i) => at(view(turned(mix(1.2, axis), key, (i * Math.PI) / 24))));
    return svg("polygon", { points: rim.join(" "), fill: "#8882", stroke: "#888", "stroke-dasharray": index ? "5 4" : "none" });
  };
  const drawing = svg(
    "svg",
    { viewBox: "0 0 300 288", role: "img", "aria-label": `The solid ${title}`, "text-anchor": "middle" },
    mirrors.map(disc),
    line(view(mix(-1.33, axis)), view(mix(1.33, axis)), { stroke: "#c22", "stroke-width": 2 }),
    faces.map(outline),
    marks.map(mark),
  );
  return html("div", {}, html("p", { class: "caption" }, title), drawing);
}

// Each solid has corners, faces, marks, and moves: [token, swaps needed, two keys].
function draw(root, { solids }) {
  const choice = html("select", { onchange: restart }, Object.keys(solids).map((name) => html("option", {}, name)));
  const token = html("select", { onchange: update });
  const progress = slider("Turn", { min: 0, max: 1, step: 0.02, value: 1, format: (x) => `${Math.round(100 * x)}%` }, update);
  const [yaw, pitch] = [["View from the side", 180, -24], ["View from above", 88, 20]].map(([name, max, value]) =>
    slider(name, { min: -max, max, step: 4, value, format: (angle) => `${signed(angle, 0)}\u00b0` }, update),
  );
  const [frame, status] = [html("div", { class: "panels pair" }), statusLine()];
  root.append(
    html("div", { class: "actions" }, html("label", {}, "Solid", choice), html("label", {}, "Token", token)),
    progress, frame, html("div", { class: "sliders" }, yaw, pitch), status,
  );

  let grip;
  onDrag(frame, (x, y, isFirst) => {
    if (isFirst) grip = { x, y, yaw: yaw.get(), pitch: pitch.get() };
    const round = grip.yaw + (x - grip.x) * DEGREES_A_PIXEL;
    yaw.set(round - 360 * Math.round(round / 360));
    pitch.set(grip.pitch + (y - grip.y) * DEGREES_A_PIXEL);
    update();
  });

  function restart() {
    const { moves } = solids[choice.value];
    token.replaceChildren(...moves.map(([name]) => html("option", {}, name)));
    const most = Math.max(...moves.map((move) => move[1]));
    token.selectedIndex = moves.findIndex((move) => move[1] === most);
    update();
  }

  function update() {
    const solid = solids[choice.value];
    const [name, swaps, keys] = solid.moves[token.selectedIndex];
    const { mirrors, axis, angle } = rotation(keys);
    const view = (point) => turned(turned(point, [0, 1, 0], radians(yaw.get())), [1, 0, 0], radians(pitch.get()));
    const zoom = Math.max(1, 520 / (frame.clientWidth || 700));
    const moved = (point) => view(turned(point, axis, angle * progress.get()));
    frame.replaceChildren(
      picture("before, with the two mirrors", solid, view, view, axis, mirrors, zoom),
      picture(`after turning ${degrees(angle * progress.get())}`, solid, moved, view, axis, [], zoom),
    );
    status.replaceChildren(
      html("strong", {}, `${name} takes ${counted(swaps, "swap")}, or 2 mirrors.`),
      ` They are ${degrees(angle / 2)} apart, and turn the solid by ${degrees(angle)} about the red line where they meet.`,
    );
  }
  restart();
  onResize(frame, update);
}
