// Two of the shipped checkpoints, side by side on a typed word. See lrnn_lab.teaching.playground.options for the options.
// uses: counted network words
/* global counted, openNetwork, runNetwork, WORDS, readWord */

const [NEGATIVE, POSITIVE] = [[118, 42, 131], [27, 120, 55]];

// A pixel for each number: columns are tokens. Purple is negative, white zero and green positive.
function heatmap(columns, largest, label, height) {
  const canvas = html("canvas", { width: columns.length, height: columns[0].length, role: "img", "aria-label": label, style: `height: ${height}px` });
  const image = new ImageData(canvas.width, canvas.height);
  image.data.fill(255);
  columns.forEach((column, x) =>
    column.forEach((value, y) => {
      const [strength, colour] = [Math.min(1, Math.abs(value) / largest), value < 0 ? NEGATIVE : POSITIVE];
      for (let c = 0; c < 3; c++) image.data[4 * (y * canvas.width + x) + c] = 255 + (colour[c] - 255) * strength;
    }),
  );
  canvas.getContext("2d").putImageData(image, 0, 0);
  return canvas;
}

// A band with one unit of width for each token, and one of height.
function strip(tokens, label, height, ...parts) {
  return svg("svg", { viewBox: `0 0 ${tokens} 1`, preserveAspectRatio: "none", role: "img", "aria-label": label, style: `height: ${height}px; background: #8883` }, parts);
}

function verdict(wrong, due) {
  if (wrong.length) return `\u2717 First wrong at token ${(wrong[0] + 1).toLocaleString("en")}; ${wrong.length.toLocaleString("en")} of ${due.toLocaleString("en")} wrong.`;
  return due === 1 ? "\u2713 The answer is right." : `\u2713 All ${counted(due, "answer")} are right.`;
}

// A view is what a panel shows between the mistakes and the state: its title, its picture, and a reading for each token.
const VIEWS = {
  eigenvalues: ({ steps }) => ({
    title: "eigenvalues",
    picture: heatmap(steps.map((step) => step.eigenvalues), 1, "The eigenvalues at each token", 64),
    reading: (t) => `Lowest eigenvalue at token ${t + 1}: ${signed(Math.min(...steps[t].eigenvalues), 4)}`,
  }),
  confidence({ network, steps, rightIds, colour }) {
    const chances = steps.map(({ logits }, t) => {
      const right = logits[rightIds[t]];
      return network.model === "hardened" ? right : 1 / logits.reduce((sum, logit) => sum + Math.exp(logit - right), 0);
    });
    const outline = svg("path", { d: `M0 1${chances.map((chance) => `V${(1 - chance).toFixed(3)}h1`).join("")}V1z`, fill: colour });
    return {
      title: "probability given to the right answer, 0 to 1",
      picture: strip(steps.length, "The probability given to the right answer after each token", 64, outline),
      reading: (t) => `At token ${t + 1} the right answer gets ${signed(chances[t])}.`,
    };
  },
};

function panel(network, word, { answers, view = "eigenvalues" }) {
  const steps = runNetwork(network, word.ids);
  const said = steps.map(({ logits }) => answers[logits.indexOf(Math.max(...logits))]);
  const wrong = word.right.flatMap((right, t) => (right !== null && right !== said[t] ? [t] : []));
  const outcome = verdict(wrong, word.right.filter((right) => right !== null).length);
  const marks = wrong.map((t) => svg("rect", { x: t, width: 1, height: 1, fill: "currentColor" }));
  const typical = Math.sqrt(steps.reduce((sum, { state }) => sum + state.reduce((s, h) => s + h * h, 0) / state.length, 0) / steps.length);
  const [name, colour] = [network.name ?? rangeName(network.range), COLOURS[network.range] ?? OTHER_COLOURS[0]];
  const { title, picture, reading } = VIEWS[view]({ network, steps, colour, rightIds: word.right.map((right) => answers.indexOf(right)) });
  const [cursor, readOut] = [html("div", { class: "cursor" }), html("p", { class: "small" })];
  const node = html(
    "div",
    { style: `border-top: 4px solid ${colour}` },
    html("p", {}, html("strong", {}, network.name ?? `Eigenvalues in ${name}`)),
    html("p", { class: "status", "data-model": network.name ?? network.range }, outcome),
    html(
      "div",
      { class: "strips" },
      html("p", { class: "small" }, "mistakes, token by token"),
      strip(steps.length, outcome, 12, marks),
      html("p", { class: "small" }, title),
      picture,
      html("p", { class: "small" }, "state"),
      heatmap(steps.map((step) => step.state), 2 * typical, "The state after each token", 96),
      cursor,
    ),
    readOut,
  );
  const point = (t) => {
    cursor.style.left = `${(100 * (t + 0.5)) / steps.length}%`;
    readOut.textContent = reading(t);
  };
  return { name, node, said, wrong, point };
}

// The chosen token, and `nearby` on each side of it.
function answerTable(word, panels, at, nearby) {
  const first = Math.max(0, Math.min(at - nearby, word.ids.length - 2 * nearby - 1));
  const shown = [...word.ids.keys()].slice(first, first + 2 * nearby + 1);
  const row = (name, text) => html("tr", {}, html("th", { scope: "row" }, name), shown.map((t) => html("td", { class: t === at ? "chosen" : "" }, text(t))));
  const answer = (said) => (t) => (word.right[t] === null ? "" : said[t] + (said[t] === word.right[t] ? "" : "\u00a0\u2717"));
  return html("table", {}, row("token", (t) => word.pieces[t]), row("right", (t) => word.right[t] ?? ""), panels.map(({ name, said }) => row(name, answer(said))));
}

function draw(root, { tasks }) {
  const choice = html("select", { onchange: () => type(WORDS[choice.value].example) }, Object.keys(tasks).map((name) => html("option", { value: name }, WORDS[name].label)));
  const input = html("input", { type: "text", spellcheck: "false", oninput: run });
  const position = slider("Look at token", { min: 1, max: 2, step: 1, value: 1, format: String, steppers: ["Previous token", "Next token"] }, point);
  const [help, status, frame, table] = [html("p"), statusLine(), html("div", { class: "panels top" }), html("div")];
  const key = html("p", { class: "small" }, "Time runs to the right, with a row for each number. Purple is negative, white is zero and green is positive.");
  const results = html("div", {}, frame, position, table, key);
  if (choice.length > 1) root.append(html("label", {}, html("span", {}, "Task"), choice));
  root.append(
    html("label", {}, html("span", {}, "Your word"), input),
    html("div", { class: "actions" }, button("A long random word", () => type(WORDS[choice.value].random()))),
    help, status, results,
  );
  const networks = Object.fromEntries(Object.entries(tasks).map(([name, task]) => [name, task.networks.map(openNetwork)]));
  let word, panels;

  function type(text) {
    input.value = text;
    run();
  }

  function run() {
    const task = tasks[choice.value];
    help.textContent = `${WORDS[choice.value].help} ${task.about}`;
    try {
      word = readWord(choice.value, input.value);
    } catch (error) {
      if (!(error instanceof RangeError)) throw error;
      [status.textContent, results.hidden] = [error.message, true];
      return;
    }
    word.ids = word.tokens.map((token) => task.tokens.indexOf(token));
    panels = networks[choice.value].map((network) => panel(network, word, task));
    const last = word.right.findLast((right) => right !== null);
    [status.textContent, results.hidden] = [`${counted(word.ids.length, "token")}. The right answer at the end is ${last}.`, false];
    frame.replaceChildren(...panels.map(({ node }) => node));
    const firstMistakes = panels.flatMap(({ wrong }) => wrong.slice(0, 1));
    position.set(1 + Math.min(word.ids.length - 1, ...firstMistakes), word.ids.length);
    point();
  }

  function point() {
    if (results.hidden) return;
    panels.forEach((each) => each.point(position.get() - 1));
    table.replaceChildren(answerTable(word, panels, position.get() - 1, (root.clientWidth || 700) < 480 ? 1 : 2));
  }
  type(WORDS[choice.value].example);
  onResize(root, point);
}
