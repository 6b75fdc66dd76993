// Cards, and the parts of a page that follow a feed.

import { html, setChildren } from "../dom.js";
import { failure, loading } from "./messages.js";

const FOCUSABLE = "a, button, input, select, summary, [tabindex], .scroller";

export function panel(title, { note, actions }, ...content) {
  return html(
    "section",
    { class: "panel", "aria-label": title },
    html(
      "div",
      { class: "panel-header" },
      html("div", {}, html("h2", {}, title), note && html("p", {}, note)),
      html("div", { class: "actions" }, actions),
    ),
    content,
  );
}

export function columns(...panels) {
  return html("div", { class: "columns" }, panels);
}

/** Replaces the content, with the focus and the scrolling left where they were. */
export function redraw(element, content) {
  const focused = [...element.querySelectorAll(FOCUSABLE)].indexOf(document.activeElement);
  const scrolls = [...element.querySelectorAll(".scroller")].map((each) => [
    each.scrollLeft,
    each.scrollTop,
  ]);
  setChildren(element, content);
  element.querySelectorAll(".scroller").forEach((each, index) => {
    each.scrollTo(...(scrolls[index] ?? [0, 0]));
  });
  if (focused >= 0) {
    const candidates = [...element.querySelectorAll(FOCUSABLE)];
    (candidates[focused] ?? candidates.at(-1))?.focus({ preventScroll: true });
  }
}

function isBeingRead(element) {
  const selection = getSelection();
  return (
    element.querySelector(".tooltip:not(:empty), select:focus") !== null ||
    (!selection.isCollapsed && element.contains(selection.anchorNode))
  );
}

/** Shows `draw(feed.data)`, and any failure above it. A refresh that the user did not ask for
 * waits while they are reading. `isQuiet` leaves waiting and failures to another view. */
export function live(feed, draw, { isQuiet = false } = {}) {
  const problem = html("div", { class: "stack" });
  const content = html("div", { class: "stack" });
  const element = html("div", { class: "stack live" }, problem, content);
  let shown = { message: undefined, json: undefined };
  let wasAskedFor = true;
  function update() {
    element.ariaBusy = feed.isBusy ? "true" : null;
    const message = isQuiet ? undefined : feed.error?.message;
    if (message !== shown.message) {
      redraw(problem, message && failure(feed.error, () => feed.reload()));
    }
    let json = JSON.stringify(feed.data);
    if (feed.data === undefined) {
      setChildren(content, !feed.error && !isQuiet && loading());
    } else if (json !== shown.json && (wasAskedFor || !isBeingRead(content))) {
      redraw(content, draw(feed.data));
    } else {
      json = shown.json;
    }
    shown = { message, json };
    wasAskedFor = feed.isBusy;
  }
  feed.addEventListener("change", update);
  update();
  return element;
}

/** Shows what `draw` makes of the feed's first data, for content that has a life of its own. */
export function onceLoaded(feed, draw) {
  const element = html("div", { class: "stack" });
  function update() {
    if (feed.data === undefined) return;
    feed.removeEventListener("change", update);
    setChildren(element, draw(feed.data));
  }
  feed.addEventListener("change", update);
  update();
  return element;
}
