// A multiple-choice question. options: [answer, explanation, isRight] triples.

function draw(root, { question, options }) {
  const status = statusLine();
  const buttons = options.map(([answer, explanation, isRight], i) =>
    button(answer, () => {
      buttons.forEach((other, j) => other.setAttribute("aria-pressed", i === j));
      status.replaceChildren(html("strong", {}, isRight ? "\u2713 Yes. " : "\u2717 Not quite. "), explanation);
    }),
  );
  root.append(html("p", {}, html("strong", {}, "Predict. "), question), html("div", { class: "actions" }, buttons), status);
}
