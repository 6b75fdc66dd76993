// What is shown in place of data, or beside it.

import { html } from "../dom.js";
import { sentence, visible } from "../format.js";

/** `tone` is "good", "warning", "bad" or "plain". */
export function badge(text, tone = "plain") {
  return html("span", { class: `badge ${tone}` }, text);
}

export function notice(tone, ...content) {
  return html("div", { class: `notice ${tone}` }, content);
}

export function failure(error, retry) {
  return html(
    "div",
    { class: "notice bad", role: "alert" },
    html(
      "div",
      {},
      html("strong", {}, visible(sentence(error.message))),
      error.hint && html("p", {}, visible(sentence(error.hint))),
    ),
    retry && html("button", { type: "button", onclick: () => retry() }, "Try again"),
  );
}

/** `command` is one that would fill the place. */
export function empty(title, advice, command) {
  return html(
    "div",
    { class: "empty" },
    html("strong", {}, title),
    advice && html("p", {}, advice),
    command && html("code", {}, command),
  );
}

export function loading(label = "Loading…") {
  return html("div", { class: "loading", role: "status" }, label);
}

export function footnote(...content) {
  return html("p", { class: "footnote" }, content);
}
