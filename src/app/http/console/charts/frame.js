// What all charts share: fitting the width, axes, the legend, and reading values off them with the
// pointer or the arrow keys.

import { html, setChildren, svg } from "../dom.js";

export const MARGIN = { top: 10, right: 22, bottom: 26, left: 58 };

export function label(x, y, text, anchor = "start", kind = undefined) {
  return svg("text", { x, y, "text-anchor": anchor, class: kind }, text);
}

export const line = (x1, y1, x2, y2, kind) => svg("line", { x1, y1, x2, y2, class: kind });

export const box = ({ x, y, width, height }, kind, radius = 0) =>
  svg("rect", { x, y, width, height, rx: radius, class: kind });

/** Ticks below `bottom`, and grid lines up to `top` if it is given. */
export function xAxis(x, bottom, top = bottom) {
  return x.ticks.map((tick) => [
    line(tick.at, top, tick.at, bottom + 4, "grid"),
    label(tick.at, bottom + 18, tick.label, "middle"),
  ]);
}

export function yAxis(y, left, right) {
  return y.ticks.map((tick) => [
    line(left, tick.at, right, tick.at, "grid"),
    label(left - 8, tick.at + 4, tick.label, "end"),
  ]);
}

/** `entries` are [text, class]: a colour, and perhaps a shape. */
export function legend(entries) {
  return html(
    "ul",
    { class: "legend" },
    entries.map(([text, kind]) => html("li", {}, html("i", { class: kind }), text)),
  );
}

function nearest(marks, x, y) {
  const outside = (at, start, size) => Math.max(start - at, at - start - size, 0);
  let best = { distance: Infinity, index: -1 };
  marks.forEach(({ area }, index) => {
    const distance = Math.hypot(outside(x, area.x, area.width), outside(y, area.y, area.height));
    if (distance <= best.distance) best = { distance, index };
  });
  return best.distance < 40 ? best.index : -1;
}

function fillTooltip(tooltip, mark, width) {
  const row = ([name, value, colour]) =>
    html("div", {}, colour && html("i", { class: colour }), name, html("b", {}, value));
  setChildren(tooltip, html("strong", {}, mark.title), mark.values.map(row));
  const { area } = mark;
  const after = area.x + area.width + 10;
  const left = after + tooltip.offsetWidth <= width ? after : area.x - 10 - tooltip.offsetWidth;
  tooltip.style.left = `${Math.max(0, left)}px`;
  tooltip.style.top = `${area.y}px`;
}

function indexAfterKey(key, index, count) {
  const moves = {
    ArrowRight: index + 1,
    ArrowLeft: index < 0 ? count - 1 : index - 1,
    Home: 0,
    End: count - 1,
  };
  return key in moves ? Math.min(count - 1, Math.max(0, moves[key])) : undefined;
}

/** `draw(width)` gives {shapes, marks}. A mark is what can be read: {area, title, values, open},
 * where `values` are [name, text, colour] and `open`, if any, answers a click or Enter. */
export function chart(description, height, draw) {
  const picture = svg("svg", { height, role: "img", "aria-label": description });
  const cursor = svg("g");
  const tooltip = html("div", { class: "tooltip", role: "status" });
  let marks = [];
  let current = -1;

  function show(index) {
    current = index;
    const mark = marks[index];
    picture.classList.toggle("opens", mark?.open !== undefined);
    setChildren(cursor, mark && box({ ...mark.area, width: mark.area.width || 1 }, "cursor"));
    if (mark) fillTooltip(tooltip, mark, element.clientWidth);
    else setChildren(tooltip).removeAttribute("style");
  }
  function point(event) {
    const bounds = picture.getBoundingClientRect();
    show(nearest(marks, event.clientX - bounds.left, event.clientY - bounds.top));
  }
  function onclick(event) {
    point(event);
    marks[current]?.open?.();
  }
  function onkeydown(event) {
    const next = event.altKey ? undefined : indexAfterKey(event.key, current, marks.length);
    if (next !== undefined) {
      event.preventDefault();
      show(next);
    } else if (event.key === "Enter") {
      marks[current]?.open?.();
    } else if (event.key === "Escape") {
      show(-1);
    }
  }
  const hide = () => show(-1);
  const element = html(
    "div",
    {
      class: "chart",
      tabindex: 0,
      role: "group",
      "aria-label": `${description}. The arrow keys read its values.`,
      ...{ onclick, onkeydown, onpointermove: point, onpointerleave: hide, onblur: hide },
    },
    picture,
    tooltip,
  );
  const observer = new ResizeObserver(() => {
    if (!element.isConnected) return observer.disconnect();
    const drawing = draw(Math.max(200, element.clientWidth));
    marks = drawing.marks;
    setChildren(picture, drawing.shapes, cursor);
    show(current);
  });
  observer.observe(element);
  return element;
}
