// A small diagonal model learns parity in the page, a few steps a frame.
// uses: learner
/* global newLearner, learn, eigenvaluesOf, accuracyByLength */

const [STEPS, STEPS_A_FRAME, TESTED] = [600, 4, 128];
const RECIPE = { batch: 32, length: 16, rate: 0.1 };

function spectrumPicture(values, range) {
  const [x, half] = [(value) => 190 + 120 * value, values.length / 2];
  const left = range === "[0,1]" ? 0 : -1;
  return svg(
    "svg",
    { viewBox: "0 0 330 200", role: "img", "aria-label": "Each channel's eigenvalue for a 0 and for a 1", "font-size": 13 },
    [0, 1].map((bit) => [
      svg("rect", { x: x(left), y: 8 + 78 * bit, width: x(1) - x(left), height: 70, fill: "#8882" }),
      svg("text", { x: 0, y: 48 + 78 * bit }, `on a ${bit}`),
    ]),
    [-1, 0, 1].map((tick) => svg("text", { x: x(tick), y: 174, "text-anchor": "middle" }, signed(tick, 0))),
    svg("text", { x: x(0), y: 194, "text-anchor": "middle" }, "each channel's eigenvalue"),
    values.map((value, i) => svg("circle", { cx: x(value), cy: 15 + 78 * Math.floor(i / half) + (56 * (i % half)) / (half - 1), r: 4, fill: COLOURS[range] })),
  );
}

function accuracyPicture(scores, range) {
  const [x, y] = [(length) => 66 + (250 * length) / TESTED, (score) => 122 - 110 * Math.max(score, -0.3)];
  return svg(
    "svg",
    { viewBox: "0 0 330 200", role: "img", "aria-label": "Accuracy against the length of the word", "font-size": 13 },
    svg("rect", { x: x(0), y: 8, width: x(RECIPE.length) - x(0), height: 148, fill: "#8883" }),
    ["guessing", "perfect"].map((name, score) => [
      svg("line", { x1: x(0), x2: x(TESTED), y1: y(score), y2: y(score), stroke: "#8888" }),
      svg("text", { x: 60, y: y(score) + 4, "text-anchor": "end" }, name),
    ]),
    [RECIPE.length, 64, TESTED].map((tick) => svg("text", { x: x(tick), y: 174, "text-anchor": "middle" }, `${tick}`)),
    svg("text", { x: x(TESTED / 2), y: 194, "text-anchor": "middle" }, "length (shaded: seen in training)"),
    svg("polyline", { points: scores.map((score, t) => `${x(t + 1)},${y(score)}`).join(" "), fill: "none", stroke: COLOURS[range], "stroke-width": 2 }),
  );
}

function draw(root) {
  const range = html("select", { onchange: reset }, Object.keys(COLOURS).map((name) => html("option", { value: name }, rangeName(name))));
  const [frame, progress, status] = [html("div", { class: "panels" }), html("p"), statusLine()];
  const controls = [button("Train", train), button("Other starting weights", () => reset(seed++))];
  root.append(html("label", {}, html("span", {}, "Eigenvalues in"), range), html("div", { class: "actions" }, controls), frame, progress, status);
  let [seed, learner, request] = [1, null, null];

  function show(loss) {
    const scores = accuracyByLength(learner, TESTED);
    frame.replaceChildren(spectrumPicture(eigenvaluesOf(learner), range.value), accuracyPicture(scores, range.value));
    progress.textContent = `Seed ${seed}, step ${learner.steps} of ${STEPS}${loss ? `, loss ${loss.toFixed(3)}` : ""}.`;
    return scores.slice(RECIPE.length).reduce((sum, score) => sum + score) / (TESTED - RECIPE.length);
  }

  function reset() {
    cancelAnimationFrame(request);
    learner = newLearner(seed, range.value === "[-1,1]");
    status.textContent = "Untrained. Press Train.";
    show();
  }

  function train() {
    reset();
    status.textContent = "Training\u2026";
    request = requestAnimationFrame(function advance() {
      const score = show(Array.from({ length: STEPS_A_FRAME }, () => learn(learner, RECIPE)).at(-1));
      if (learner.steps < STEPS) request = requestAnimationFrame(advance);
      else status.replaceChildren(html("strong", {}, `Done. Scaled accuracy on longer words: ${signed(score)}.`));
    });
  }
  reset();
}
