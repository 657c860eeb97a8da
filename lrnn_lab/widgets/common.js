// Helpers for every widget. The loader defines NAME, STYLE, COLOURS and OTHER_COLOURS, and the widget draw().
// Text only ever enters the page as text nodes, never as markup.
/* exported html, svg, signed, rangeName, slider, button, statusLine, onDrag, onResize, mount */

const FINGER_STEPS = 100; // the most that a finger can tell apart on a phone's slider
const SLOP = 6; // pixels that a finger moves before its direction is clear

function fill(node, attributes, children) {
  for (const [key, value] of Object.entries(attributes)) {
    if (key.startsWith("on")) node.addEventListener(key.slice(2), value);
    else node.setAttribute(key, value);
  }
  node.append(...children.flat(Infinity));
  return node;
}

// After Back, a browser puts old values into a page's fields, and sends no event. The figure has been drawn afresh by
// then, and would contradict them. Fields with autocomplete off are left alone.
function html(tag, attributes = {}, ...children) {
  const defaults = ["input", "select", "textarea"].includes(tag) ? { autocomplete: "off" } : {};
  return fill(document.createElement(tag), { ...defaults, ...attributes }, children);
}

function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

function signed(value, digits = 2) {
  return (Math.abs(value) < 0.5 * 10 ** -digits ? 0 : value).toFixed(digits).replace("-", "\u2212");
}

function rangeName(range) {
  return range.replace("-", "\u2212").replace(",", ", ");
}

// A labelled slider. Read it with .get(); .set(x) moves it without calling onChange, and .set(x, max) also moves its end.
// `steppers` names two buttons that go a step down and up. A slider too fine for a finger has them anyway.
function slider(label, { min, max, step, value, format = signed, steppers }, onChange) {
  const input = html("input", { type: "range", min, max, step, value, "aria-label": label, oninput: changed });
  const shown = html("output", { "aria-hidden": true });
  const names = steppers ?? ((max - min) / step > FINGER_STEPS ? [`Decrease ${label}`, `Increase ${label}`] : []);
  const [down = [], up = []] = names.map((name, i) => {
    const onclick = () => {
      input.stepUp(i ? 1 : -1);
      changed();
    };
    return html("button", { type: "button", "aria-label": name, title: name, onclick }, (steppers ? "\u2190\u2192" : "\u2212+")[i]);
  });
  const node = html("div", { class: "slider" }, html("span", { "aria-hidden": true }, label), html("div", {}, down, input, up), shown);
  node.get = () => Number(input.value);
  node.show = (text) => {
    shown.textContent = text;
    input.setAttribute("aria-valuetext", text);
  };
  node.set = (x, end = input.max) => {
    input.max = end;
    input.value = x;
    node.show(format(node.get()));
  };
  function changed() {
    node.set(input.value);
    onChange();
  }
  node.set(value);
  return node;
}

function button(label, onclick) {
  return html("button", { type: "button", onclick }, label);
}

// A line that screen readers announce when it changes.
function statusLine() {
  return html("p", { class: "status", "aria-live": "polite" });
}

// Calls onMove(x, y, isFirst) while the pointer is held down on a picture: in an SVG's own coordinates, or else in
// pixels. A finger drags only if it sets off sideways, so that a swipe up or down scrolls the page. A tap is one call.
function onDrag(picture, onMove) {
  let [start, dragging] = [null, false];
  const move = (event) => {
    const at = new DOMPoint(event.clientX, event.clientY).matrixTransform(picture.getScreenCTM?.().inverse());
    onMove(at.x, at.y, !dragging);
    dragging = true;
  };
  const follow = (event) => {
    if (event.pointerId !== start?.pointerId) return;
    const [across, down] = [Math.abs(event.clientX - start.clientX), Math.abs(event.clientY - start.clientY)];
    if (!dragging && across > Math.max(SLOP, down)) move(start);
    if (dragging) move(event);
  };
  picture.classList.add("draggable");
  picture.addEventListener("pointerdown", (event) => {
    [start, dragging] = [event, false];
    picture.setPointerCapture(event.pointerId);
    if (event.pointerType === "mouse") move(event);
  });
  picture.addEventListener("pointermove", follow);
  picture.addEventListener("pointerup", () => start && !dragging && move(start));
  picture.addEventListener("lostpointercapture", (event) => event.target === picture && (start = null));
}

// Calls redraw() now, and again whenever the node's width changes.
function onResize(node, redraw) {
  let width = node.clientWidth;
  new ResizeObserver(() => {
    if (node.clientWidth === width) return;
    width = node.clientWidth;
    requestAnimationFrame(redraw);
  }).observe(node);
  redraw();
}

function mount(element, options) {
  const root = html("div", { class: "lrnn-widget tex2jax_ignore mathjax_ignore", "data-widget": NAME });
  root.addEventListener("keydown", (event) => event.stopPropagation()); // the site turns pages on arrow keys
  element.append(html("style", {}, STYLE), root);
  draw(root, options);
}
