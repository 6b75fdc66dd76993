// Tables, figures and users' values.

import { path } from "../api.js";
import { html } from "../dom.js";
import { bytes, count, indentJson, time, UNKNOWN, visible } from "../format.js";

const PREVIEW_LENGTH = 360;

export const topicLink = (name) => html("a", { href: path`#/topics/${name}` }, name);
export const tableLink = (name) => html("a", { href: path`#/tables/${name}` }, name);

// A column is {label, cell(row), kind}; the kind is its cells' class.
export const column = (label, cell, kind) => ({ label, cell, kind });
export const textColumn = (label, name, kind = "text") =>
  column(label, (row) => visible(row[name] ?? UNKNOWN), kind);
export const countColumn = (label, name) => column(label, (row) => count(row[name]), "number");
export const bytesColumn = (label, name) => column(label, (row) => bytes(row[name]), "number");
export const timeColumn = (label, name) => column(`${label} (UTC)`, (row) => time(row[name]));

export function dataTable(label, columns, rows) {
  const head = columns.map((each) => html("th", { scope: "col", class: each.kind }, each.label));
  const cells = (row) => columns.map((each) => html("td", { class: each.kind }, each.cell(row)));
  return html(
    "div",
    { class: "scroller" },
    html(
      "table",
      { "aria-label": label },
      html("thead", {}, html("tr", {}, head)),
      html(
        "tbody",
        {},
        rows.map((row) => html("tr", {}, cells(row))),
      ),
    ),
  );
}

/** Each of `figures` is [label, value, note]. */
export function stats(...figures) {
  return html(
    "dl",
    { class: "stats" },
    figures.map(([label, value, note]) =>
      html(
        "div",
        {},
        html("dt", {}, label),
        html("dd", { class: "value" }, value),
        note && html("dd", {}, note),
      ),
    ),
  );
}

/** A bar of length `total`, filled by `parts`: [amount, colour] each. */
export function meter(label, total, parts) {
  const width = (amount) => `${(100 * amount) / (total || 1)}%`;
  return html(
    "div",
    { class: "meter", role: "img", "aria-label": label },
    parts.map(
      ([amount, colour]) =>
        amount > 0 && html("span", { class: colour, style: { width: width(amount) } }),
    ),
  );
}

/** `holder[name]` from the API, where bytes that are not UTF-8 have a name of their own. What is
 * longer than `room` opens on request, and is laid out only then. */
export function userValue(holder, name, room = 120) {
  const isBinary = Object.hasOwn(holder, `${name}_base64`) && !Object.hasOwn(holder, name);
  const value = holder[isBinary ? `${name}_base64` : name];
  if (value == null) return html("span", { class: "null" }, "null");
  const text = String(value);
  const mark = isBinary && html("span", { class: "null" }, "base64 ");
  if (text.length <= room && !text.includes("\n")) return [mark, visible(text)];
  const whole = html("pre");
  function ontoggle() {
    whole.textContent = visible(indentJson(text));
  }
  const preview = html("summary", {}, mark, visible(text.slice(0, PREVIEW_LENGTH)));
  return html("details", { ontoggle }, preview, whole);
}
