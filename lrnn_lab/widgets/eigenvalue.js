// One number of state, h <- a h + x, over the reader's bits. A zero leaves it alone, and a one has a = lambda.

const MAX_BITS = 64;

function trace(bits, lambda) {
  const points = [{ h: 0, odd: false }];
  for (const bit of bits) {
    const { h, odd } = points.at(-1);
    points.push(bit ? { h: lambda * h + 1, odd: !odd } : { h, odd });
  }
  return points;
}

// The room between the even states and the odd ones; negative if no threshold separates them.
function gap(points) {
  const [even, odd] = [false, true].map((side) => points.filter((p) => p.odd === side).map((p) => p.h));
  return { low: Math.max(...even), high: Math.min(...odd), size: Math.min(...odd) - Math.max(...even) };
}

function picture(width, bits, points, colour) {
  const [left, top, bottom] = [46, 14, 186];
  const highest = Math.max(1, ...points.map((p) => p.h));
  const x = (t) => left + 8 + ((width - left - 20) * t) / Math.max(bits.length, 1);
  const y = (h) => bottom - ((bottom - top) * h) / highest;
  const spacing = x(1) - x(0);
  const { low, high, size } = gap(points);
  const band = { x: left, width: width - left, y: y(high), height: y(low) - y(high), fill: colour, opacity: 0.13 };
  const dot = { r: Math.min(5, 1 + spacing / 2), stroke: colour, "stroke-width": 2 };
  return svg(
    "svg",
    { viewBox: `0 0 ${width} 216`, role: "img", "aria-label": "The state after each bit", "font-size": 13 },
    size > 0 && Number.isFinite(size) ? svg("rect", band) : [],
    [0, highest].map((h) => [
      svg("line", { x1: left, x2: width, y1: y(h), y2: y(h), stroke: "#8885" }),
      svg("text", { x: left - 6, y: y(h) + 4, "text-anchor": "end" }, signed(h, Number.isInteger(h) ? 0 : 1)),
    ]),
    svg("text", { x: 0, y: (top + bottom) / 2 + 4 }, "state h"),
    svg("text", { x: 0, y: 211 }, "bit"),
    svg("polyline", { points: points.map((p, t) => `${x(t)},${y(p.h)}`).join(" "), fill: "none", stroke: "#888" }),
    points.map((p, t) => svg("circle", { ...dot, cx: x(t), cy: y(p.h), fill: p.odd ? colour : "none" })),
    spacing < 7 ? [] : bits.map((bit, t) => svg("text", { x: x(t + 1), y: 211, "text-anchor": "middle" }, `${bit}`)),
  );
}

function keyEntry(meaning, colour, inside) {
  return html("span", {}, html("span", { class: "swatch", style: `border-color: ${colour}; background: ${inside}` }), meaning);
}

function verdict(points, lambda) {
  const { size } = gap(points);
  if (!Number.isFinite(size)) return "Type at least one 1.";
  if (lambda === -1) return "Two states, 0 for even and 1 for odd, however long the word. This is parity.";
  if (size > 0.005) return `A gap of ${signed(size)} separates even from odd. More ones would narrow it.`;
  if (lambda < 0) return "The state zigzags, but the zigzag dies away. Keep going.";
  return lambda === 0 ? "Each 1 erases the past." : "The state only ever rises. No threshold separates even from odd.";
}

function draw(root, { bits }) {
  const typed = html("input", { type: "text", value: bits, spellcheck: "false", oninput: update });
  const lambda = slider("Eigenvalue \u03bb", { min: -1, max: 1, step: 0.01, value: 1 }, update);
  const [frame, status] = [html("div"), statusLine()];
  const key = html("p", { class: "key" });
  root.append(html("label", {}, html("span", {}, "Your bits"), typed), lambda, frame, key, status);

  function update() {
    const text = typed.value.replace(/[\s,]/g, "");
    const stray = text.match(/[^01]/u);
    if (stray || text.length > MAX_BITS) {
      frame.replaceChildren();
      key.replaceChildren();
      status.textContent = stray ? `\u201c${stray[0]}\u201d is not a bit. Type 0s and 1s.` : `Type at most ${MAX_BITS} bits.`;
      return;
    }
    const word = [...text].map(Number);
    const points = trace(word, lambda.get());
    const colour = COLOURS[lambda.get() < 0 ? "[-1,1]" : "[0,1]"];
    frame.replaceChildren(picture(frame.clientWidth || 700, word, points, colour));
    key.replaceChildren(keyEntry("an even number of ones so far", colour, "none"), keyEntry("an odd number", colour, colour));
    status.replaceChildren(html("strong", {}, verdict(points, lambda.get())));
  }
  onResize(frame, update);
}
