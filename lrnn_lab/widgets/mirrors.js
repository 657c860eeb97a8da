// Two mirrors through the centre of a circle, and the orbit of a point that each step reflects in both.
// Angles are in degrees, anticlockwise from the right.

const [SIZE, RADIUS, HANDLE, LAPS] = [360, 118, 162, 6];
const [FIRST, SECOND, , MISS] = OTHER_COLOURS;

const wrap = (angle, period) => ((angle % period) + period) % period;
const distance = (angle, period) => Math.abs(wrap(angle + period / 2, period) - period / 2);
const degrees = (angle) => `${Number(angle.toFixed(1))}\u00b0`;
const reflect = (angle, mirror) => 2 * mirror - angle;

function at(angle, radius = RADIUS) {
  const radians = (angle * Math.PI) / 180;
  return [SIZE / 2 + radius * Math.cos(radians), SIZE / 2 - radius * Math.sin(radians)];
}

// `angle`, or the nearest mirror within `reach` of it that brings the point home after m steps.
function snapped(angle, other, m, reach) {
  const closing = other + (Math.round(((angle - other) * m) / 180) * 180) / m;
  return Math.abs(closing - angle) <= reach ? closing : angle;
}

function orbit(first, second, steps) {
  const angles = [0];
  while (angles.length <= steps) angles.push(reflect(reflect(angles.at(-1), first), second));
  return angles;
}

function dot(angle, attributes, radius = RADIUS) {
  const [cx, cy] = at(angle, radius);
  return svg("circle", { cx, cy, ...attributes });
}

function label(angle, radius, text, attributes = {}) {
  const [x, y] = at(angle, radius);
  return svg("text", { x, y: y + 5, "text-anchor": "middle", ...attributes }, text);
}

function path(angles, attributes, radius = RADIUS) {
  return svg("polyline", { points: angles.map((angle) => at(angle, radius)).join(" "), fill: "none", ...attributes });
}

function mirror(angle, colour, name) {
  return [
    path([angle, angle + 180], { stroke: colour, "stroke-width": 3 }, HANDLE),
    dot(angle, { class: "handle", r: 13, fill: colour }, HANDLE),
    label(angle, HANDLE, name, { fill: "black", "font-weight": "bold" }),
  ];
}

function scene(first, second, m) {
  const angles = orbit(first, second, LAPS * m);
  const lap = angles.slice(0, m + 1);
  const halfway = reflect(0, first);
  const miss = wrap(lap[m] + 180, 360) - 180;
  const hop = { "stroke-width": 2, "stroke-dasharray": "3 4" };
  const firstVisit = (angle) => lap.findIndex((other) => distance(other - angle, 360) < 1e-6);
  return [
    dot(0, { r: RADIUS, fill: "none", stroke: "#8888" }, 0),
    path(angles.slice(m), { stroke: "#8884" }),
    path(Array.from({ length: 31 }, (_, i) => (miss * i) / 30), { stroke: MISS, "stroke-width": 7 }),
    mirror(first, FIRST, "A"),
    mirror(second, SECOND, "B"),
    path([0, halfway], { ...hop, stroke: FIRST }),
    path([halfway, lap[1]], { ...hop, stroke: SECOND }),
    dot(halfway, { r: 4, fill: "none", stroke: "#888", "stroke-width": 2 }),
    path(lap, { stroke: "currentColor", "stroke-width": 2, "stroke-linejoin": "round" }),
    lap.map((angle) => dot(angle, { class: "state", r: 5.5, fill: "currentColor" })),
    lap.map((angle, k) => (firstVisit(angle) === k ? label(angle, RADIUS + 19, `${k}`) : [])),
  ];
}

function verdict(first, second, m) {
  const angles = orbit(first, second, m);
  const home = angles.findIndex((angle, k) => k > 0 && distance(angle, 360) < 1e-6);
  if (home === 1) return "The second mirror undoes the first, so nothing moves.";
  const turn = `The mirrors are ${degrees(distance(second - first, 180))} apart, and a step turns the point by ${degrees(distance(angles[1], 360))}.`;
  if (home === m) return `${turn} The orbit closes after ${m} steps: this counts mod ${m}.`;
  if (home > 0) return `${turn} It is home too soon, after ${home} steps.`;
  return `${turn} After ${m} steps it misses home by ${degrees(distance(angles[m], 360))}.`;
}

function draw(root, { first, second, m }) {
  const range = { min: 0, max: 179, step: 1, format: degrees };
  const mirrors = [slider("Mirror A", { ...range, value: first }, update), slider("Mirror B", { ...range, value: second }, update)];
  const modulus = slider("Modulus m", { min: 2, max: 12, step: 1, value: m, format: String }, update);
  const picture = svg("svg", { viewBox: `0 0 ${SIZE} ${SIZE}`, role: "img", "aria-label": "Two mirrors, and the orbit of a point reflected in both", "font-size": 15 });
  const status = statusLine();
  status.style.minHeight = "5.6em";
  const solve = button("Close the orbit for me", () => {
    mirrors[1].set(wrap(Math.round(mirrors[0].get() + 180 / modulus.get()), 180));
    update();
  });
  const controls = html("div", {}, modulus, mirrors, html("div", { class: "actions" }, solve), status);
  for (const name of controls.querySelectorAll(".slider > span")) name.style.flexBasis = "5.6em";
  root.append(html("div", { class: "panels" }, html("div", {}, picture), controls));

  // A drag keeps the mirror that was nearest when it began, even when it crosses the other.
  let held = null;
  onDrag(picture, (x, y, isFirst) => {
    const angle = (Math.atan2(SIZE / 2 - y, x - SIZE / 2) * 180) / Math.PI;
    const [toFirst, toSecond] = mirrors.map((control) => distance(angle - control.get(), 180));
    if (isFirst) held = toFirst < toSecond ? 0 : 1;
    mirrors[held].set(wrap(Math.round(snapped(angle, mirrors[1 - held].get(), modulus.get(), 1.5)), 180));
    update();
  });

  function update() {
    // The sliders move in whole degrees, and 180 / 7 is not one, so mirror B makes up the last half degree.
    const a = mirrors[0].get();
    const b = snapped(mirrors[1].get(), a, modulus.get(), 0.5);
    mirrors[1].show(degrees(wrap(b, 180)));
    picture.replaceChildren(...scene(a, b, modulus.get()).flat(Infinity));
    status.replaceChildren(html("strong", {}, verdict(a, b, modulus.get())));
  }
  update();
}
