// What follows a "Predict" question gives its answer away, so it is blurred until the reader answers or passes.
/* global element */

const VEILED_PIXELS = 450; // about as much as is in view below a question

function whatFollows(cell) {
  const found = [];
  let height = 0;
  for (let node = cell.nextElementSibling; node && height < VEILED_PIXELS; node = node.nextElementSibling) {
    if (node.matches("section, :has([data-widget=quiz])")) break;
    found.push(node);
    height += node.offsetHeight;
  }
  return found;
}

function veilAfter(quiz) {
  const veiled = whatFollows(quiz.closest(".cell"));
  if (!veiled.length || veiled.some((node) => node.matches(":target, :has(:target)"))) return;
  const pass = element("button", { type: "button", className: "pass", onclick: unveil }, "Read on without guessing");
  function unveil() {
    veiled.forEach((node) => node.classList.remove("veiled"));
    pass.style.visibility = "hidden"; // not removed, so that the page does not jump
  }
  for (const node of veiled) {
    node.classList.add("veiled");
    node.addEventListener("click", unveil);
    node.addEventListener("focusin", unveil);
  }
  quiz.after(pass);
  quiz.addEventListener("click", (event) => event.target.closest("button") && unveil());
}

addEventListener("load", () => document.querySelectorAll(".cell [data-widget=quiz]").forEach(veilAfter));
