// Three cups with hidden swaps: the belief, and the linear state that holds it up to a factor.
// transitions: a 6 x 6 matrix for each token of lrnn_lab.chapters.hidden_actions.beliefs.HiddenSwaps.

function bars(belief, names) {
  return svg(
    "svg",
    { viewBox: "0 0 330 190", role: "img", "aria-label": "The probability of each arrangement", "font-size": 13 },
    belief.map((p, i) => [
      svg("rect", { x: 8 + 54 * i, y: 145 - 120 * p, width: 44, height: 120 * p + 1, fill: OTHER_COLOURS[0] }),
      svg("text", { x: 30 + 54 * i, y: 139 - 120 * p, "text-anchor": "middle" }, p.toFixed(2)),
      svg("text", { x: 30 + 54 * i, y: 163, "text-anchor": "middle" }, names[i]),
    ]),
    svg("text", { x: 165, y: 185, "text-anchor": "middle" }, "belief: the balls under cups 1, 2, 3"),
  );
}

function sizes(logNorms) {
  const lowest = Math.min(-28, ...logNorms);
  const [x, y] = [(t) => 50 + (270 * t) / Math.max(20, logNorms.length - 1), (log) => 12 + (145 * log) / lowest];
  return svg(
    "svg",
    { viewBox: "0 0 330 190", role: "img", "aria-label": "The size of the linear state after each token", "font-size": 13 },
    [0, -24].map((log) => svg("text", { x: 44, y: y(log) + 4, "text-anchor": "end" }, log ? "2\u207b\u00b2\u2074" : "1")),
    svg("line", { x1: 50, x2: 320, y1: y(-24), y2: y(-24), stroke: "#888", "stroke-dasharray": "4 3" }),
    svg("text", { x: 54, y: y(-24) + 15 }, "float16's smallest number"),
    svg("polyline", { points: logNorms.map((log, t) => `${x(t)},${y(log)}`).join(" "), fill: "none", stroke: OTHER_COLOURS[1], "stroke-width": 2.5 }),
    svg("circle", { cx: x(logNorms.length - 1), cy: y(logNorms.at(-1)), r: 4, fill: OTHER_COLOURS[1] }),
    svg("text", { x: 185, y: 185, "text-anchor": "middle" }, "size of the linear state, token by token"),
  );
}

function draw(root, { transitions, tokens, answers }) {
  const [frame, status] = [html("div", { class: "panels" }), statusLine()];
  const row = (name, ...buttons) => html("div", { class: "choices", role: "group", "aria-label": name }, html("span", {}, name), buttons);
  const pairs = (mark) => ["12", "13", "23"].map((pair) => button(`${pair[0]} and ${pair[1]}`, () => play(pair + mark)));
  root.append(
    row("Swap cups", pairs("")),
    row("Maybe swap", pairs("?")),
    row("Look under", [1, 2, 3].map((cup) => button(`cup ${cup}`, () => look(cup)))),
    html("div", { class: "actions" }, button("Maybe swap and look, ten times", drain), button("Start again", reset)),
    frame, status,
  );
  let belief, logNorms;

  function play(token, story = "") {
    const h = transitions[tokens.indexOf(token)].map((line) => line.reduce((sum, entry, j) => sum + entry * belief[j], 0));
    const size = h.reduce((sum, entry) => sum + entry);
    belief = h.map((entry) => entry / size);
    logNorms = [...logNorms, logNorms.at(-1) + Math.log2(size)].slice(-400);
    show(`${story}Token ${token}.`);
  }

  function look(cup) {
    let left = Math.random();
    const ball = (answers.find((_, i) => (left -= belief[i]) < 0) ?? answers[belief.findIndex(Boolean)])[cup - 1];
    play(`${cup}=${ball}`, `Ball ${ball} is there. `);
  }

  function drain() {
    for (let round = 0; round < 10; round++) {
      play("12?");
      look(1);
    }
  }

  function show(story) {
    frame.replaceChildren(bars(belief, answers), sizes(logNorms));
    status.textContent = `${story} The linear state is the belief times ${Number((2 ** logNorms.at(-1)).toPrecision(2))}.`;
  }

  function reset() {
    [belief, logNorms] = [answers.map((_, i) => Number(i === 0)), [0]];
    show("Balls a, b and c are under cups 1, 2 and 3.");
  }
  reset();
}
