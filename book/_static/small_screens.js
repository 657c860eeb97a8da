// Tables that keep all their columns in view, figures that enlarge, and a drawer of contents that gets out of the way.
/* global element */

const SHORT_CELL = 24; // characters; two such cells fit side by side on a phone
const PHONE = 500; // pixels
const TALLEST_ROW = 170; // pixels; beyond this on a phone, a sentence is being set a word or two to the line

// Each cell gets a copy of its column's heading, which shows once the table's rows are stacked as cards.
function labelCells(table) {
  const headings = [...table.tHead.rows[0].cells];
  for (const row of table.tBodies[0].rows) {
    [...row.cells].forEach((cell, column) => {
      cell.classList.toggle("long", cell.textContent.length > SHORT_CELL || headings[column].textContent.length > 2 * SHORT_CELL);
      cell.classList.toggle("blank", !cell.textContent.trim() && !cell.querySelector("svg, img"));
      const label = element("div", { className: "column-name", ariaHidden: "true" }, ...headings[column].cloneNode(true).childNodes);
      label.querySelectorAll("[id]").forEach((copy) => copy.removeAttribute("id"));
      label.querySelectorAll("a").forEach((copy) => copy.replaceWith(...copy.childNodes));
      cell.prepend(label);
    });
  }
  table.dataset.labelled = "";
}

// A table that is too wide is first set tighter. If that is not enough, or it is cramped, its rows are stacked.
function fit(table) {
  const isTooWide = () => Math.max(table.scrollWidth, table.offsetWidth) > table.parentElement.clientWidth + 1;
  table.classList.remove("tight", "stacked");
  if (isTooWide()) table.classList.add("tight");
  const isCramped = table.parentElement.clientWidth < PHONE && [...table.rows].some((row) => row.offsetHeight > TALLEST_ROW);
  if (!isTooWide() && !isCramped) return;
  if (table.tHead && !("labelled" in table.dataset)) labelCells(table);
  table.classList.remove("tight");
  table.classList.add("stacked");
}

function keepFitted(table) {
  let width;
  new ResizeObserver(() => {
    if (width === table.parentElement.clientWidth) return;
    width = table.parentElement.clientWidth;
    requestAnimationFrame(() => fit(table));
  }).observe(table.parentElement);
}

function enlarge(image) {
  const close = element("button", { type: "button", className: "close" }, "Close");
  const frame = element("div", { tabIndex: 0 }, element("img", { src: image.src, alt: image.alt }));
  const dialog = element("dialog", { className: "enlarged", ariaLabel: "The figure, enlarged" }, close, frame);
  dialog.addEventListener("click", () => dialog.close());
  dialog.addEventListener("close", () => dialog.remove());
  dialog.addEventListener("keydown", (event) => event.stopPropagation()); // the site turns pages on arrow keys
  document.body.append(dialog);
  dialog.showModal();
}

for (const image of document.querySelectorAll("article img:not(a img, .lrnn-widget img, button img)")) {
  const button = element("button", { type: "button", className: "enlarge", title: "Enlarge", onclick: () => enlarge(image) });
  image.replaceWith(button);
  button.append(image);
}

for (const drawer of document.querySelectorAll("#pst-secondary-sidebar-modal, #pst-primary-sidebar-modal")) {
  drawer.addEventListener("click", (event) => event.target.closest("a[href^='#']") && drawer.close(), true);
}

addEventListener("load", async () => {
  await window.MathJax?.startup?.promise;
  document.querySelectorAll("article table:not(.lrnn-widget table)").forEach(keepFitted);
});
