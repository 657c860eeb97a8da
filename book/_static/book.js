// What every page needs: loading data, saving downloads, and repairs to the theme for keyboards and screen readers.
/* exported loadData, element, STATIC */

const STATIC = new URL(".", document.currentScript.src);

// The value in a script that book/_ext/data_scripts.py wrote. Unlike fetch, this works from a disk.
function loadData(address) {
  return new Promise((resolve, reject) => {
    const script = element("script", { src: address });
    script.onload = () => {
      resolve(script.value);
      script.remove();
    };
    script.onerror = () => reject(new Error(`${address} could not be loaded`));
    document.head.append(script);
  });
}

// Children that are strings become text, never markup.
function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

function saveOnClick(link) {
  const name = link.pathname.split("/").pop();
  link.download = name;
  link.removeAttribute("target");
  if (location.protocol !== "file:") return;
  link.addEventListener("click", async (event) => {
    event.preventDefault(); // from a disk, the browser would show the file's text
    const file = new Blob([await loadData(`${link.href}.js`)], { type: "application/octet-stream" });
    element("a", { href: URL.createObjectURL(file), download: name }).click();
  });
}

// Long lines of code scroll sideways, which a keyboard can do only if they take the focus.
function markScrolling() {
  for (const node of document.querySelectorAll("article :is(div, pre, table)")) {
    const scrolls = node.scrollWidth > node.clientWidth + 1 && /auto|scroll/.test(getComputedStyle(node).overflowX);
    if (scrolls) node.tabIndex = 0;
  }
}

// MathJax makes each formula a Tab stop, for the sake of its menu.
function freeFormulasOfFocus() {
  for (const formula of document.querySelectorAll("mjx-container")) formula.removeAttribute("tabindex");
}

// Formulas and figures change the page's height after the browser has scrolled to the address's anchor.
function showTarget() {
  const target = document.querySelector(":target");
  for (let fold = target?.closest("details"); fold; fold = fold.parentElement.closest("details")) fold.open = true;
  target?.scrollIntoView({ behavior: "instant" });
}

document.querySelectorAll("a.btn-download-source-button, .how-to-run a[download]").forEach(saveOnClick);

addEventListener("load", async () => {
  // These labels hide the words that the control shows.
  for (const control of document.querySelectorAll("summary[aria-label], .search-button-field, .theme-switch-button")) {
    control.setAttribute("aria-description", control.getAttribute("aria-label"));
    control.removeAttribute("aria-label");
  }
  await window.MathJax?.startup?.promise;
  freeFormulasOfFocus();
  const article = document.querySelector("article");
  if (article) new ResizeObserver(markScrolling).observe(article);
  if (performance.getEntriesByType("navigation")[0]?.type === "navigate") requestAnimationFrame(showTarget);
});
