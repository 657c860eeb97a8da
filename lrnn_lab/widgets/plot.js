// A plotly figure whose menus and sliders are the browser's own, so that they work by keyboard. The page supplies Plotly.
/* global Plotly */

const TOP_MARGIN = 15; // enough, once no menu stands there

const isVisible = (part) => part.visible !== false;

function asSlider({ steps, active = 0, currentvalue = {}, name }, apply) {
  const shown = steps.filter(isVisible);
  const label = currentvalue.prefix?.replace(/[\s:=]+$/, "") || name || "Step";
  const format = (i) => `${shown[i].label ?? i}${currentvalue.suffix ?? ""}`;
  const control = slider(label, { min: 0, max: shown.length - 1, step: 1, value: shown.indexOf(steps[active]), format }, () => apply(shown[control.get()]));
  return control;
}

function asDropdown({ buttons, active = 0, name = "Show" }, apply) {
  const shown = buttons.filter(isVisible);
  const menu = html("select", { onchange: () => apply(shown[menu.selectedIndex]) }, shown.map(({ label }) => html("option", {}, label)));
  menu.selectedIndex = shown.indexOf(buttons[active]);
  return html("label", {}, html("span", {}, name), menu);
}

// A button with `args2` is a switch: a second press applies those.
function asButtons({ buttons, active = 0, showactive = true, name = "Show" }, apply) {
  const shown = buttons.filter(isVisible);
  let chosen = buttons[active];
  const mark = () => showactive && nodes.forEach((node, i) => node.setAttribute("aria-pressed", shown[i] === chosen));
  const nodes = shown.map((entry) =>
    button(entry.label, () => {
      chosen = entry === chosen && entry.args2 ? null : entry;
      apply(chosen ?? { ...entry, args: entry.args2 });
      mark();
    }),
  );
  mark();
  return html("div", { class: "actions", role: "group", "aria-label": name }, nodes);
}

function draw(root, { figure, height }) {
  const { updatemenus = [], sliders = [], ...layout } = figure.layout;
  const chart = html("div", { class: "plotly-graph-div", style: `height: ${height}px` });
  const apply = ({ method = "restyle", args = [], execute = true }) => {
    if (execute && method !== "skip") Plotly[method](chart, ...structuredClone(args));
  };
  const menus = updatemenus.filter(isVisible).map((menu) => (menu.type === "buttons" ? asButtons : asDropdown)(menu, apply));
  root.append(...menus, ...sliders.filter(isVisible).map((each) => asSlider(each, apply)), chart);

  // Dragging to zoom would swallow a swipe that is meant to scroll, and a legend's switches answer only to a pointer.
  layout.dragmode = false;
  layout.legend = { ...layout.legend, itemclick: false, itemdoubleclick: false };
  if (menus.length && !layout.title?.text) layout.margin = { ...layout.margin, t: TOP_MARGIN };
  const config = { displayModeBar: false, responsive: true, doubleClick: false, showAxisDragHandles: false, showTips: false };
  Plotly.newPlot(chart, { ...figure, layout, config });
}
