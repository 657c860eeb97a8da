// Searches the passages that book/_ext/passages.py lists. A definition comes before a mention.
/* global element, freeFormulasOfFocus, loadData, STATIC */

const MOST_RESULTS = 40;
const MENTIONS_A_PAGE = 3;
const EXCERPT = { before: 90, length: 260 }; // characters
const FORMULA = /(\\\(.*?\\\))/g;
const WEIGHTS = { term: 8, heading: 4, text: 3, api: 2 }; // of a match in what a passage defines; "text" has it in bold

// Each word of the query must start a word of the passage. A plural finds its singular too.
function patternsOf(query) {
  const words = query.match(/[\p{L}\p{N}]+/gu) ?? [];
  return words.slice(0, 12).map((word) => new RegExp(`(?<![\\p{L}\\p{N}])${word.replace(/(?<=\p{L}{3})s$/iu, "s?")}`, "iu"));
}

function score({ kind, names, text }, patterns) {
  const hasAll = (string) => patterns.every((pattern) => pattern.test(string));
  const name = names.find(hasAll);
  if (name === undefined) return kind !== "heading" && hasAll(text) ? 1 : 0;
  const matched = patterns.reduce((sum, pattern) => sum + name.match(pattern)[0].length, 0);
  return WEIGHTS[kind] + matched / name.length; // the more of the name, the better
}

function ranked(pages, patterns) {
  const results = pages.flatMap((page) => {
    const scored = page.passages.map((passage) => ({ page, passage, score: score(passage, patterns) }));
    const mentions = scored.filter((result) => result.score === 1);
    for (const mention of mentions) mention.score += mentions.length / (mentions.length + 1); // a page that dwells on it
    return [...scored.filter((result) => result.score >= 2), ...mentions.slice(0, MENTIONS_A_PAGE)];
  });
  return results.sort((a, b) => b.score - a.score); // ties stay in the book's order
}

function excerpt(text, patterns) {
  const any = new RegExp(`(${patterns.map((pattern) => pattern.source).join("|")})`, "iu");
  const breaks = text.replace(FORMULA, (formula) => "_".repeat(formula.length)); // a formula stays whole
  const start = breaks.lastIndexOf(" ", text.search(any) - EXCERPT.before) + 1;
  const end = breaks.indexOf(" ", start + EXCERPT.length);
  const shown = `${start ? "\u2026 " : ""}${end < 0 ? text.slice(start) : `${text.slice(start, end)} \u2026`}`;
  const marked = (prose) => prose.split(any).map((piece, i) => (i % 2 ? element("mark", {}, piece) : piece));
  return shown.split(FORMULA).flatMap((piece, i) => (i % 2 ? piece : marked(piece)));
}

function entry({ page, passage }, patterns) {
  const place = passage.kind === "term" || passage.kind === "api" ? passage.names[0] : passage.heading;
  const title = place === page.title ? place : `${page.title} \u203a ${place}`;
  const link = element("a", { href: `${page.address}#${passage.anchor}` }, title);
  return element("li", {}, link, element("p", {}, ...excerpt(passage.text, patterns)));
}

async function search() {
  const [status, list] = document.querySelector("#search-results").children;
  const field = document.querySelector(".bd-search-container input");
  field.value = new URLSearchParams(location.search).get("q") ?? "";
  field.focus();
  const patterns = patternsOf(field.value);
  if (!patterns.length) return status.append("Type a word, such as parity or Householder.");
  const results = ranked(await loadData(new URL("passages.js", STATIC)), patterns);
  list.append(...results.slice(0, MOST_RESULTS).map((result) => entry(result, patterns)));
  status.append(results.length ? "Definitions come first." : "No passage has all of these words. Try fewer, or shorter ones.");
  await window.MathJax.startup.promise;
  await window.MathJax.typesetPromise([list]);
  freeFormulasOfFocus();
}

search();
