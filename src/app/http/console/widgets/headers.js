// The top of a page.

import { html } from "../dom.js";
import { onceLoaded } from "./panel.js";

export function pageHeader(title, { parent, note, actions } = {}) {
  return html(
    "div",
    { class: "page-header" },
    html(
      "div",
      {},
      parent && html("a", { class: "parent", href: `#/${parent.toLowerCase()}` }, parent),
      html("h1", { tabindex: -1 }, title),
      note && html("p", {}, note),
    ),
    html("div", { class: "actions" }, actions),
  );
}

/** `views` are [id, label, draw]. Gives the links, and what the chosen one, or else the first,
 * draws of the feed's first data. */
export function tabs(address, views, chosenId, feed) {
  const chosen = views.find(([id]) => id === chosenId) ?? views[0];
  const links = views.map(([id, label]) =>
    html("a", { href: `${address}/${id}`, "aria-current": id === chosen[0] && "page" }, label),
  );
  return [
    html("nav", { class: "tabs", "aria-label": "Views" }, links),
    onceLoaded(feed, chosen[2]),
  ];
}
