// The product of two factors I - beta k k^T in the plane of their keys: what it does to a state, and its eigenvalues.

const [CENTRE, UNIT, REPEATS] = [150, 112, 24];
const START = [Math.SQRT1_2, -Math.SQRT1_2];
const at = ([x, y]) => [CENTRE + UNIT * x, CENTRE - UNIT * y];
const direction = (degrees) => [Math.cos((degrees * Math.PI) / 180), Math.sin((degrees * Math.PI) / 180)];

// Both eigenvalues as [real, imaginary], from the trace and the determinant.
function eigenvalues(first, second, degrees) {
  const half = (2 - first - second + first * second * direction(degrees)[0] ** 2) / 2;
  const square = half ** 2 - (1 - first) * (1 - second);
  const root = Math.abs(square) < 1e-12 ? 0 : Math.sqrt(Math.abs(square));
  return [1, -1].map((sign) => (square < 0 ? [half, sign * root] : [half + sign * root, 0]));
}

function orbit(factors) {
  const states = [START];
  while (states.length <= REPEATS) {
    let [x, y] = states.at(-1);
    for (const [beta, [u, v]] of factors) {
      const along = beta * (u * x + v * y);
      [x, y] = [x - along * u, y - along * v];
    }
    states.push([x, y]);
  }
  return states;
}

function dot(point, attributes) {
  const [cx, cy] = at(point);
  return svg("circle", { cx, cy, ...attributes });
}

function line(points, attributes) {
  return svg("polyline", { points: points.map(at).join(" "), fill: "none", ...attributes });
}

function text(point, words) {
  const [x, y] = at(point);
  return svg("text", { x, y: y + 4, "text-anchor": "middle" }, words);
}

function backdrop(title) {
  return [
    text([0, 1.3], title),
    dot([0, 0], { r: UNIT, fill: "none", stroke: "#888" }),
    line([[-1, 0], [1, 0]], { stroke: "#8885" }),
    line([[0, -1], [0, 1]], { stroke: "#8885" }),
  ];
}

function verdict(values) {
  const [[x, y], [lower]] = values;
  if (y !== 0) {
    const [size, turn] = [Math.hypot(x, y), (Math.atan2(y, x) * 180) / Math.PI];
    const fate = size > 1 - 1e-9 ? "and never fades" : "as it fades";
    return `${signed(x)} \u00b1 ${signed(y)}i: size ${signed(size)}, angle ${signed(turn, 0)}\u00b0. The state turns ${fate}.`;
  }
  const fate = lower < -1 + 1e-9 ? "flips for ever" : lower < -1e-9 ? "flips as it fades" : "can only keep or fade";
  return `${signed(x)} and ${signed(lower)}, both real. The state ${fate}.`;
}

function draw(root, { betas, angle }) {
  const [first, second] = ["\u03b2\u2081", "\u03b2\u2082"].map((name, i) =>
    slider(name, { min: 0, max: 2, step: 0.01, value: betas[i] }, update),
  );
  const between = slider("Angle of the keys", { min: 0, max: 90, step: 1, value: angle, format: (a) => `${a}\u00b0` }, update);
  const [plane, spectrum] = ["The two keys, and a state after each repeat", "The eigenvalues in the complex plane"].map(
    (label) => svg("svg", { viewBox: "0 -14 300 304", role: "img", "aria-label": label, "font-size": 13 }),
  );
  const status = statusLine();
  root.append(first, second, between, html("div", { class: "panels pair" }, plane, spectrum), status);
  onDrag(plane, (x, y) => {
    between.set(Math.round((Math.atan2(Math.abs(CENTRE - y), Math.abs(x - CENTRE)) * 180) / Math.PI));
    update();
  });

  function update() {
    const [a, b, degrees] = [first.get(), second.get(), between.get()];
    const colour = COLOURS[Math.max(a, b) > 1 ? "[-1,1]" : "[0,1]"];
    const keys = [direction(0), direction(degrees)];
    const states = orbit([[a, keys[0]], [b, keys[1]]]);
    plane.replaceChildren(
      ...backdrop(`A state, over ${REPEATS} repeats`),
      ...keys.map((key) => line([[0, 0], key], { stroke: OTHER_COLOURS[0], "stroke-width": 2.5 })),
      line(states, { stroke: colour, opacity: 0.4 }),
      ...states.map((state, t) => dot(state, { class: "state", r: t ? 3 : 4.5, stroke: colour, fill: t ? colour : "none" })),
      dot(keys[1], { r: 8, fill: OTHER_COLOURS[0] }),
      text([1.15, -0.1], "k\u2081"),
      text([1.17 * keys[1][0] + 0.17 * keys[1][1] ** 8, 0.05 + 1.03 * keys[1][1]], "k\u2082"),
      text([0.96, -0.89], "start"),
    );
    const values = eigenvalues(a, b, degrees);
    const sweep = Array.from({ length: 721 }, (_, i) => eigenvalues(a, b, i / 8));
    spectrum.replaceChildren(
      ...backdrop("Eigenvalues of the product"),
      ...[0, 1].map((i) => line(sweep.map((pair) => pair[i]), { stroke: "#aaa", "stroke-width": 4, "stroke-linecap": "round" })),
      ...values.map((value) => dot(value, { class: "eigenvalue", r: 6, fill: colour })),
      text([-1.17, 0], "\u22121"),
      text([1.13, 0], "1"),
      text([0, 1.09], "i"),
      text([0, -1.12], "\u2212i"),
    );
    status.replaceChildren(html("strong", {}, verdict(values)));
  }
  update();
}
