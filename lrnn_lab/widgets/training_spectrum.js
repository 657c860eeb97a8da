// Training runs replayed step by step. See lrnn_lab.chapters.spectra.plots.replay for the options.

const COLOUR = COLOURS["[-1,1]"];

// Each head's pair of multipliers at a step. They are stored as signed bytes, [step, head, token], in base 64.
function headsAt({ heads, loss }, step) {
  const bytes = Int8Array.from(atob(heads), (character) => character.charCodeAt(0));
  const count = bytes.length / loss.length / 2;
  return Array.from({ length: count }, (_, h) => [0, 1].map((token) => bytes[2 * ((step - 1) * count + h) + token] / 127));
}

function text(x, y, words, anchor = "middle") {
  return svg("text", { x, y, "text-anchor": anchor }, `${words}`.replace(/^-/, "\u2212"));
}

function picture(label, ...parts) {
  return svg("svg", { viewBox: "0 0 300 296", role: "img", "aria-label": label, "font-size": 12 }, parts);
}

function curves({ loss, lowest }, step) {
  const x = (s) => 36 + (250 * s) / loss.length;
  const chart = (title, values, ticks, top, colour) => {
    const [low, high] = [Math.min(ticks[0], ...values), Math.max(ticks.at(-1), ...values)];
    const y = (value) => top + (100 * (high - value)) / (high - low);
    return [
      text(36, top - 8, title, "start"),
      ticks.map((tick) => [svg("path", { d: `M36 ${y(tick)}h250`, stroke: "#8885" }), text(30, y(tick) + 4, tick, "end")]),
      svg("polyline", { points: values.map((v, i) => `${x(i + 1)},${y(v)}`).join(" "), fill: "none", stroke: colour, "stroke-width": 1.5 }),
      svg("path", { d: `M${x(step)} ${top}v100`, stroke: "#888" }),
      svg("circle", { cx: x(step), cy: y(values[step - 1]), r: 4, fill: colour }),
    ];
  };
  return picture(
    "The loss and the lowest eigenvalue against the training step",
    chart("loss", loss, [0.4, 0.6, 0.8], 20, OTHER_COLOURS[0]),
    chart("lowest eigenvalue of A(1)", lowest, [-1, 0, 0.5], 152, COLOUR),
    [0, 0.5, 1].map((share) => text(x(share * loss.length), 268, Math.round(share * loss.length))),
    text(161, 285, "training step"),
  );
}

function scatter(heads) {
  const [x, y] = [(value) => 166 + 116 * value, (value) => 136 - 116 * value];
  return picture(
    "What a 0 and a 1 multiply by, for each head",
    [-1, 0, 1].map((tick) => [
      svg("path", { d: `M${x(-1)} ${y(tick)}H${x(1)}M${x(tick)} ${y(-1)}V${y(1)}`, stroke: "#8885" }),
      text(x(tick), 274, tick),
      text(x(-1) - 8, y(tick) + 4, tick, "end"),
    ]),
    svg("circle", { cx: x(1), cy: y(-1), r: 10, fill: "none", stroke: "#888", "stroke-dasharray": "3 2" }),
    text(x(1) - 14, y(-1) + 14, "switch", "end"),
    heads.map(([zero, one]) => svg("circle", { class: "head", cx: x(zero), cy: y(one), r: 4, fill: COLOUR, opacity: 0.6 })),
    text(x(0), 288, "a 0 multiplies by"),
    svg("g", { transform: `translate(16 ${y(0)}) rotate(-90)` }, text(0, 0, "a 1 multiplies by")),
  );
}

function draw(root, { runs }) {
  const chosen = html("select", { onchange: update }, runs.map(({ name }) => html("option", {}, name)));
  const step = slider("Training step", { min: 1, max: runs[0].loss.length, step: 1, value: 1, format: String, steppers: ["Previous step", "Next step"] }, update);
  const [panels, status] = [html("div", { class: "panels" }), statusLine()];
  root.append(html("label", {}, html("span", {}, "Run"), chosen), step, panels, status);

  function update() {
    const [run, now] = [runs[chosen.selectedIndex], step.get()];
    panels.replaceChildren(curves(run, now), scatter(headsAt(run, now)));
    const summary = `Step ${now}: loss ${signed(run.loss[now - 1], 3)}, lowest eigenvalue ${signed(run.lowest[now - 1], 3)}.`;
    status.replaceChildren(html("strong", {}, summary));
  }
  update();
}
