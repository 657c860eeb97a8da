// How long a switch lasts whose eigenvalue is a little short of -1, once that eigenvalue is stored in a float.
// uses: counted
/* global counted */

const FORMATS = { float32: 24, float16: 11, bfloat16: 8 }; // significant bits
const DECADES = 9;

// Between 1/2 and 1, a float's numbers are 2^-bits apart.
function stored(size, bits) {
  return Math.round(size * 2 ** bits) / 2 ** bits;
}

function picture(width, size, margin) {
  const [left, top, bottom] = [40, 10, 160];
  const [x, y] = [(decade) => left + ((width - left - 24) * decade) / DECADES, (swing) => bottom - (bottom - top) * swing];
  const decades = Array.from({ length: 181 }, (_, i) => (DECADES * i) / 180);
  return svg(
    "svg",
    { viewBox: `0 0 ${width} 200`, role: "img", "aria-label": "The swing of the state against the number of flips", "font-size": 13 },
    svg("rect", { x: left, y: y(margin), width: x(DECADES) - left, height: bottom - y(margin), fill: "#8883" }),
    svg("text", { x: left + 6, y: bottom - 8 }, "too small to read"),
    [0, 1].map((swing) => svg("text", { x: left - 6, y: y(swing) + 4, "text-anchor": "end" }, `${swing}`)),
    svg("text", { x: 0, y: y(0.62) }, "swing"),
    ["1", "1,000", "a million", "a billion"].map((label, i) => svg("text", { x: x(3 * i) + 20 * (i === 3), y: 178, "text-anchor": i === 3 ? "end" : "middle" }, label)),
    svg("text", { x: x(DECADES / 2), y: 197, "text-anchor": "middle" }, "flips"),
    svg("polyline", { points: decades.map((d) => `${x(d)},${y(size ** (10 ** d))}`).join(" "), fill: "none", stroke: COLOURS["[-1,1]"], "stroke-width": 2.5 }),
  );
}

function draw(root, { margin }) {
  const exponent = slider("Distance from \u22121", { min: -8, max: -1, step: 0.1, value: -3, format: (n) => (10 ** n).toExponential(2).replace("-", "\u2212") }, update);
  const format = html("select", { onchange: update }, Object.keys(FORMATS).map((name) => html("option", {}, name)));
  const [frame, status] = [html("div"), statusLine()];
  root.append(html("label", {}, html("span", {}, "Stored in"), format), exponent, frame, status);

  function update() {
    const size = stored(1 - 10 ** exponent.get(), FORMATS[format.value]);
    const flips = Math.ceil(Math.log(margin) / Math.log(size));
    frame.replaceChildren(picture(frame.clientWidth || 700, size, margin));
    const outcome = size === 1 ? "exactly \u22121, and lasts for ever" : `${signed(-size, 8)}, and lasts ${counted(flips, "flip")}`;
    status.replaceChildren(html("strong", {}, `In ${format.value} the eigenvalue is ${outcome}.`));
  }
  onResize(frame, update);
}
