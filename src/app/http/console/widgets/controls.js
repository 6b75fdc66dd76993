// Buttons and the parts of forms.

import { html, setChildren } from "../dom.js";
import { failure } from "./messages.js";

export function button(label, onclick, attributes = {}) {
  return html("button", { type: "button", onclick, ...attributes }, label);
}

export function submitButton(label) {
  return html("button", { type: "submit", class: "primary" }, label);
}

/** Is not `disabled` at the end of the pages, which would drop the keyboard's focus. */
export function pageButton(label, isPossible, go) {
  return button(label, () => isPossible && go(), { "aria-disabled": !isPossible && "true" });
}

/** Runs `act`, one run at a time, and puts what it gives, or its failure, in `outcome`. */
export function taskButton(label, outcome, act, attributes) {
  const element = button(label, run, attributes);
  async function run() {
    if (element.ariaBusy) return;
    element.ariaBusy = "true";
    setChildren(outcome, await act().catch((error) => failure(error)));
    element.ariaBusy = null;
  }
  return element;
}

/** A task that a read-only token may not start. */
export function jobButton(label, server, outcome, act, attributes) {
  const refusal = { disabled: true, title: "This takes a token with full access" };
  return taskButton(label, outcome, act, {
    ...attributes,
    ...(server.access === "full" ? {} : refusal),
  });
}

/** `options` are [value, label] pairs. */
export function select(options, chosen, onChange = () => {}) {
  return html(
    "select",
    { onchange: (event) => onChange(event.target.value) },
    options.map(([value, label]) => html("option", { value, selected: value === chosen }, label)),
  );
}

export function textInput(attributes) {
  return html("input", { type: "text", spellcheck: "false", autocomplete: "off", ...attributes });
}

export function field(label, control) {
  return html("label", { class: "field" }, html("span", {}, label), control);
}

export function checkbox(label) {
  const input = html("input", { type: "checkbox" });
  return { input, element: html("label", { class: "check" }, input, label) };
}

export function form(attributes, onSubmit, ...children) {
  function onsubmit(event) {
    event.preventDefault();
    onSubmit();
  }
  return html("form", { onsubmit, ...attributes }, children);
}
