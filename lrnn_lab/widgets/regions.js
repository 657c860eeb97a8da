// Sampled eigenvalues of products, a panel for each family. See lrnn_lab.chapters.spectra.plots.regions for the options.

const [CENTRE, UNIT] = [110, 76];

// Points come as x0, y0, x1, y1, ... in hundredths, for the upper half plane. The lower half is its mirror image.
function pixels(flat, side) {
  return Array.from({ length: flat.length / 2 }, (_, i) =>
    [flat[2 * i], -side * flat[2 * i + 1]].map((value) => (CENTRE + (UNIT * value) / 100).toFixed(1)),
  );
}

function panel({ name, colour, frames }, index) {
  const { points, bound, note } = frames[index];
  const outline = [...pixels(bound, 1), ...pixels(bound, -1).reverse()];
  const dots = [1, -1].flatMap((side) => pixels(points, side)).map((point) => `M${point}h0`);
  const text = (x, y, words) => svg("text", { x, y, "text-anchor": "middle" }, words);
  const picture = svg(
    "svg",
    { viewBox: "0 0 220 220", role: "img", "aria-label": `${name}: ${note}`, "font-size": 13 },
    svg("circle", { cx: CENTRE, cy: CENTRE, r: UNIT, fill: "none", stroke: "#888" }),
    svg("path", { d: `M${CENTRE - UNIT} ${CENTRE}h${2 * UNIT}M${CENTRE} ${CENTRE - UNIT}v${2 * UNIT}`, stroke: "#8885" }),
    svg("polygon", { points: outline.join(" "), fill: colour, stroke: colour, "stroke-width": bound.length > 4 ? 1 : 10, opacity: 0.22, "stroke-linejoin": "round" }),
    svg("path", { class: "samples", d: dots.join(""), stroke: colour, "stroke-width": 2, "stroke-linecap": "round" }),
    text(CENTRE - UNIT - 14, CENTRE + 18, "\u22121"),
    text(CENTRE + UNIT + 10, CENTRE + 18, "1"),
  );
  return html("div", { style: "text-align: center" }, html("strong", {}, name), picture, html("small", { style: "white-space: pre-line" }, note));
}

function draw(root, { lengths, families, opening }) {
  const range = { min: 0, max: lengths.length - 1, step: 1, value: lengths.indexOf(opening), format: (i) => lengths[i] };
  const length = slider("Matrices", range, update);
  const grid = html("div", { style: "display: grid; gap: 14px 4px; grid-template-columns: repeat(auto-fit, minmax(max(130px, 30%), 1fr))" });
  root.append(length, grid);

  function update() {
    grid.replaceChildren(...families.map((family) => panel(family, length.get())));
  }
  update();
}
