import { get, path, post, request } from "../api.js";
import { html, setChildren } from "../dom.js";
import { Feed } from "../feed.js";
import { bytes, count, duration, percent, plural, visible } from "../format.js";
import { button, checkbox, form, submitButton, taskButton } from "../widgets/controls.js";
import { column, dataTable, userValue } from "../widgets/data.js";
import { pageHeader } from "../widgets/headers.js";
import { empty, failure, footnote, loading, notice } from "../widgets/messages.js";
import { live, panel } from "../widgets/panel.js";

const DRAFT_KEY = "varve.sql";
const MAX_ROWS = 1000;
const TIME_LIMIT = "10m"; // the longest there is: the user can cancel

export const quoteName = (name) => `"${name.replaceAll('"', '""')}"`;
export const sampleQuery = (table) => `SELECT * FROM ${quoteName(table)} LIMIT 100`;

function send(call, query, parameters, signal) {
  const all = { live: query.isLive, timeout: TIME_LIMIT, ...parameters };
  return call("/query", all, { body: query.sql, signal });
}

/** Runs the query again, for all of its rows. The server keeps spreadsheets from running them. */
async function downloadCsv(query, signal) {
  const postRaw = (...rest) => request("POST", ...rest);
  const response = await send(postRaw, query, { format: "csv" }, signal);
  const href = URL.createObjectURL(await response.blob());
  html("a", { href, download: "query.csv" }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}

function cost(result) {
  const { bytes_read: read, bytes_total: total } = result;
  const parts = `${count(result.parts_read)} of ${plural(result.parts_total, "part")}`;
  const facts = [
    plural(result.rows.length, "row"),
    duration(result.seconds),
    total > 0 && `read ${bytes(read)} of ${bytes(total)} (${percent(read / total)}), in ${parts}`,
  ];
  return facts.filter(Boolean).join(" · ");
}

function resultPanel(query, result, signal) {
  const columns = result.columns.map((name) => {
    const isNumeric = result.rows.some((row) => typeof row[name] === "number");
    return column(visible(name), (row) => userValue(row, name), isNumeric ? "number" : "value");
  });
  const outcome = html("div", { class: "stack" });
  const download = taskButton("Download CSV", outcome, () => downloadCsv(query, signal));
  return panel(
    "Result",
    { note: html("span", { role: "status" }, cost(result)), actions: download },
    outcome,
    result.truncated &&
      notice(
        "warning",
        `Only the first ${plural(result.rows.length, "row")} are shown. The CSV has all.`,
      ),
    result.rows.length > 0 ? dataTable("Result", columns, result.rows) : empty("No rows"),
  );
}

function tableEntry(name, insert, pageSignal) {
  const entry = (column) =>
    html(
      "li",
      {},
      button(visible(column.name), () => insert(quoteName(column.name)), { class: "link" }),
      column.type,
    );
  const element = html("details", { ontoggle }, html("summary", {}, name));
  function ontoggle() {
    if (element.children.length > 1) return;
    const feed = new Feed((signal) => get(path`/tables/${name}`, {}, signal), pageSignal);
    element.append(live(feed, (table) => html("ul", {}, table.columns.map(entry))));
  }
  return element;
}

function schemaPanel(editor, pageSignal) {
  function insert(text) {
    editor.setRangeText(text, editor.selectionStart, editor.selectionEnd, "end");
    editor.dispatchEvent(new Event("input"));
    editor.focus();
  }
  function draw({ tables }) {
    if (tables.length === 0) return footnote("There are no tables yet.");
    editor.placeholder = sampleQuery(tables[0].table);
    return html(
      "div",
      { class: "schema scroller" },
      tables.map(({ table }) => tableEntry(table, insert, pageSignal)),
    );
  }
  const feed = new Feed((signal) => get("/tables", {}, signal), pageSignal);
  return panel("Tables", {}, live(feed, draw));
}

export function sqlPage({ query: address, signal: pageSignal }) {
  const editor = html("textarea", { "aria-label": "SQL", spellcheck: "false", oninput, onkeydown });
  const isLive = checkbox("Include records not yet archived");
  const output = html("div", { class: "stack" });
  let attempt;
  function oninput() {
    sessionStorage.setItem(DRAFT_KEY, editor.value);
  }
  function onkeydown(event) {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) run();
    if (event.key === "Escape") cancel();
  }
  function cancel() {
    if (!attempt) return;
    attempt.abort();
    attempt = null;
    setChildren(output, notice("plain", "The query was cancelled."));
    editor.focus();
  }
  async function run() {
    editor.value ||= editor.placeholder;
    attempt?.abort();
    attempt = new AbortController();
    const signal = AbortSignal.any([pageSignal, attempt.signal]);
    const query = { sql: editor.value, isLive: isLive.input.checked };
    setChildren(
      output,
      panel("Result", { actions: button("Cancel", cancel) }, loading("Running…")),
    );
    const content = await send(
      post,
      query,
      { limit: MAX_ROWS, big_integers: "string" },
      signal,
    ).then(
      (result) => resultPanel(query, result, pageSignal),
      (error) => failure(error),
    );
    if (signal.aborted) return;
    attempt = null;
    setChildren(output, content);
  }
  // A link fills the editor and runs nothing. It is taken once, so that a reload keeps later edits.
  editor.value = address.get("q") ?? sessionStorage.getItem(DRAFT_KEY) ?? "";
  oninput();
  history.replaceState(null, "", "#/sql");
  const hint = footnote(html("kbd", {}, "Ctrl"), " ", html("kbd", {}, "Enter"), " runs");
  const actions = html("div", { class: "actions" }, submitButton("Run"), isLive.element, hint);
  return [
    pageHeader("SQL", { note: "Read-only, in SQLite's dialect" }),
    html(
      "div",
      { class: "workbench" },
      form({ class: "panel" }, run, editor, actions),
      schemaPanel(editor, pageSignal),
    ),
    output,
  ];
}
