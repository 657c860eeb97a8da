// The layers of a compiled automaton, each ruling out one state. Its rule is that of lrnn_core/cascade.py.

const MAX_LETTERS = 24;

// For each position, the state that each layer rules out, and whether the layer was reset to get there.
function cascade(table, word) {
  const states = table.map((_, q) => q);
  const columns = [states.slice(1).map((state) => ({ state, reset: false }))];
  for (const letter of word) {
    let [before, after] = [states, states];
    columns.push(
      columns.at(-1).map(({ state: held }) => {
        const reached = new Set(before.map((q) => table[q][letter]));
        const reset = reached.size < before.length;
        const state = reset ? after.find((q) => !reached.has(q)) : table[held][letter];
        [before, after] = [before.filter((q) => q !== held), after.filter((q) => q !== state)];
        return { state, reset };
      }),
    );
  }
  return columns;
}

function picture(width, { table, answers }, letters, columns, shown) {
  const [left, top, row] = [74, 24, 30];
  const step = Math.min(44, (width - left) / columns.length);
  const [x, y] = [(t) => left + step * (t + 0.5), (q) => top + row * (q + 0.5)];
  const text = (attributes, words) => svg("text", { "text-anchor": "middle", ...attributes }, words);
  const cell = (t, q) => {
    const layer = columns[t].slice(0, shown).findIndex(({ state }) => state === q);
    if (layer < 0) return svg("circle", { cx: x(t), cy: y(q), r: Math.min(7, step / 2.5), fill: OTHER_COLOURS[0], "data-state": q });
    const fill = columns[t][layer].reset ? OTHER_COLOURS[3] : "#888";
    const box = { x: x(t) - step / 2 + 1, y: y(q) - row / 2 + 1, width: step - 2, height: row - 2, rx: 3, fill };
    return [svg("rect", { ...box, opacity: fill === "#888" ? 0.18 : 0.6 }), text({ x: x(t), y: y(q) + 4, "data-layer": q }, `${layer + 1}`)];
  };
  return svg(
    "svg",
    { viewBox: `0 0 ${width} ${top + row * table.length}`, role: "img", "aria-label": "The states ruled out after each letter", "font-size": 13 },
    letters.map((letter, t) => text({ x: x(t + 1), y: 15, "font-weight": "bold" }, letter)),
    answers.map((answer, q) => svg("text", { x: 0, y: y(q) + 4 }, `state ${q}${answer === "accept" ? " \u2713" : ""}`)),
    columns.map((_, t) => table.map((_, q) => cell(t, q))),
  );
}

function draw(root, { languages }) {
  const menu = html("select", { onchange: choose }, languages.map(({ name }) => html("option", {}, name)));
  const typed = html("input", { type: "text", spellcheck: "false", autocapitalize: "none", oninput: update });
  const depth = slider("Layers in use", { min: 0, max: 1, step: 1, value: 1, format: String }, update);
  const [frame, status] = [html("div"), statusLine()];
  const swatch = html("span", { class: "swatch", style: `border: 0; background: ${OTHER_COLOURS[0]}` });
  const key = html("p", {}, swatch, "still possible \u2003 \u2713 accepts \u2003 A number is the layer that rules the state out; orange if it was just reset.");
  const field = (label, control) => html("label", {}, html("span", {}, label), control);
  root.append(field("Language", menu), field("Your word", typed), depth, frame, key, status);

  function choose() {
    const { table, example } = languages[menu.selectedIndex];
    typed.value = example;
    depth.set(table.length - 1, table.length - 1);
    update();
  }

  function update() {
    const language = languages[menu.selectedIndex];
    const letters = [...typed.value.slice(0, 2 * MAX_LETTERS + 2)];
    const word = letters.map((letter) => language.alphabet.indexOf(letter));
    const stray = word.indexOf(-1);
    key.hidden = stray >= 0 || word.length > MAX_LETTERS;
    if (key.hidden) {
      frame.replaceChildren();
      const alphabet = `\u201c${letters[stray]}\u201d is not a letter here. Type only ${language.alphabet.join(" and ")}.`;
      status.textContent = stray >= 0 ? alphabet : `Type at most ${MAX_LETTERS} letters.`;
      return;
    }
    const columns = cascade(language.table, word);
    const out = columns.at(-1).slice(0, depth.get()).map(({ state }) => state);
    const left = language.table.map((_, q) => q).filter((q) => !out.includes(q));
    frame.replaceChildren(picture(frame.clientWidth || 700, language, letters, columns, depth.get()));
    const verdict = left.length > 1 ? `${left.length} states are still possible.` : `Only state ${left[0]} is left: ${language.answers[left[0]]}.`;
    status.replaceChildren(html("strong", {}, verdict));
  }
  choose();
  onResize(frame, update);
}
