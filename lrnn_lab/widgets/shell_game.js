// Five cups. Each swap is a matrix A, and the state follows H <- A H. Row i of H marks the cup that is in place i.
// uses: counted
/* global counted */

const CUPS = [0, 1, 2, 3, 4];
const BALL = 2;

function arrangement(swaps) {
  const cups = [...CUPS];
  for (const [i, j] of swaps) [cups[i], cups[j]] = [cups[j], cups[i]];
  return cups;
}

const oneLine = (cups) => cups.map((cup) => cup + 1).join("");

// For swaps that give the same arrangement when the last is made first.
function whyNoDifference(swaps) {
  if (swaps.length < 2) return "Make at least two swaps, so that there is an order to reverse.";
  const names = swaps.map((swap) => [...swap].sort().join(""));
  const overlap = swaps.some((one) => swaps.some((other) => one.filter((place) => other.includes(place)).length === 1));
  if (!overlap) return "The order made no difference. Try two swaps that share exactly one place.";
  if (names.every((name, i) => name === names.at(-1 - i))) return "These swaps read the same backwards, so nothing changed.";
  return "These swaps happen to give the same arrangement in both orders.";
}

function cupShape(cup) {
  return svg(
    "g",
    { class: "cup", style: "transition: transform 0.35s" },
    cup === BALL ? svg("circle", { cx: 50, cy: 88, r: 11, fill: "#c22" }) : [],
    svg("path", { d: "M30 18 H70 L82 86 H18 Z", fill: OTHER_COLOURS[cup], "stroke-linejoin": "round" }),
    svg("circle", { cx: 50, cy: 52, r: 15, fill: "white" }),
    svg("text", { x: 50, y: 59, "text-anchor": "middle", "font-size": 20, fill: "#111" }, `${cup + 1}`),
  );
}

// The permutation matrix with its 1 of row i in column ones[i].
function matrix(name, ones, left, title, colour) {
  const cell = (row, column) => {
    const [x, y, one] = [left + 32 * column, 50 + 32 * row, ones[row] === column];
    return [
      svg("rect", { x, y, width: 30, height: 30, rx: 3, fill: one ? colour(column) : "#888", opacity: one ? 0.6 : 0.1 }),
      svg("text", { class: name, x: x + 15, y: y + 21, opacity: one ? 1 : 0.4 }, one ? "1" : "0"),
    ];
  };
  return [
    svg("text", { x: left + 79, y: 18, "font-weight": "bold" }, title),
    CUPS.map((row) => CUPS.map((column) => cell(row, column))),
  ];
}

function matrices(swaps) {
  const [last, cups] = [arrangement(swaps.slice(-1)), arrangement(swaps)];
  return svg(
    "svg",
    { viewBox: "0 0 500 212", role: "img", "aria-label": `The matrices of the last swap and of ${oneLine(cups)}`, "text-anchor": "middle", "font-size": 18 },
    matrix("transition", last, 30, "last swap, A", () => "#888"),
    matrix("state", cups, 320, "state, H", (cup) => OTHER_COLOURS[cup]),
    svg("text", { x: 296, y: 42, opacity: 0.75 }, "cup"),
    CUPS.map((i) => [
      svg("text", { x: 335 + 32 * i, y: 42, opacity: 0.75 }, `${i + 1}`),
      svg("text", { x: 312, y: 71 + 32 * i, "text-anchor": "end", opacity: 0.75 }, `place ${i + 1}`),
    ]),
  );
}

function draw(root) {
  let [swaps, held] = [[], null];
  const cups = CUPS.map(cupShape);
  const table = svg("svg", { viewBox: "0 0 500 102", role: "img", "aria-label": "Five cups", style: "cursor: pointer" }, cups);
  cups.forEach((shape, cup) => shape.addEventListener("click", () => pick(arrangement(swaps).indexOf(cup))));
  const places = CUPS.map((place) => button(`place ${place + 1}`, () => pick(place)));
  for (const place of places) place.style.cssText = "flex: 1; padding: 4px 0; text-align: center; font-size: 0.9em";
  const [frame, status] = [html("div"), statusLine()];
  root.append(
    html("div", { style: "max-width: 480px; margin: auto" }, table, html("div", { style: "display: flex; gap: 4px; margin-bottom: 14px" }, places), frame),
    html("div", { class: "actions" }, button("Random swap", shuffle), button("Same swaps, last first", reverse), button("Start again", () => play([]))),
    status,
  );

  function play(word, note = "") {
    [swaps, held] = [word, null];
    update(note);
  }

  function pick(place) {
    if (held !== null && held !== place) return play([...swaps, [held, place]]);
    held = held === null ? place : null;
    update();
  }

  function shuffle() {
    const i = Math.floor(5 * Math.random());
    play([...swaps, [i, (i + 1 + Math.floor(4 * Math.random())) % 5]]);
  }

  function reverse() {
    const [before, reversed] = [oneLine(arrangement(swaps)), [...swaps].reverse()];
    play(reversed, before === oneLine(arrangement(reversed)) ? whyNoDifference(swaps) : `The other order gave ${before}.`);
  }

  function update(note = "") {
    const now = arrangement(swaps);
    now.forEach((cup, place) => (cups[cup].style.transform = `translate(${100 * place}px, ${place === held ? -16 : 0}px)`));
    places.forEach((node, place) => node.setAttribute("aria-pressed", place === held));
    frame.replaceChildren(matrices(swaps));
    const story = `After ${counted(swaps.length, "swap")} the cups read ${oneLine(now)}, and the ball is in place ${now.indexOf(BALL) + 1}.`;
    const prompt = held !== null ? "Now pick a second cup." : swaps.length ? story : "Pick two cups to swap them.";
    status.replaceChildren(html("strong", {}, prompt), ` ${note}`);
  }
  update();
}
