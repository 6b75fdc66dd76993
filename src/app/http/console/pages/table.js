import { get, path, post } from "../api.js";
import { html } from "../dom.js";
import { Feed, OFTEN_MS } from "../feed.js";
import { bytes, count, duration, plural } from "../format.js";
import { confirmFirst } from "../widgets/confirm.js";
import { jobButton } from "../widgets/controls.js";
import {
  bytesColumn,
  countColumn,
  dataTable,
  stats,
  textColumn,
  topicLink,
} from "../widgets/data.js";
import { pageHeader, tabs } from "../widgets/headers.js";
import { notice } from "../widgets/messages.js";
import { live } from "../widgets/panel.js";
import { sampleQuery } from "./sql.js";
import { partsView } from "./table_parts.js";
import { rejectsView } from "./table_rejects.js";
import { rowsView } from "./table_rows.js";
import { schemaView } from "./table_schema.js";

function headline(table) {
  const perRow = table.rows > 0 && `${bytes(table.bytes / table.rows)} a row`;
  return stats(
    ["Rows", count(table.rows), ["from topic ", topicLink(table.topic)]],
    ["Size", bytes(table.bytes), perRow],
    ["Parts", count(table.parts), `flushed every ${duration(table["aggregation.window-seconds"])}`],
    [
      "Columns",
      count(table.columns.length),
      table.ttl ? `rows expire after ${table.ttl}` : "rows never expire",
    ],
  );
}

async function flush(route) {
  const done = await post(`${route}/flush`);
  const archived = `${plural(done.rows, "row")} and ${plural(done.rejects, "reject")}`;
  return notice("good", `The table is up to date. This flush archived ${archived}.`);
}

// A merge also expires rows, so its plan is shown first.
async function merge(route) {
  const plan = await post(`${route}/merge`, { dry_run: true });
  if (plan.steps.length === 0) return notice("good", "There is nothing to merge or expire.");
  const columns = [
    textColumn("Day", "day"),
    textColumn("Action", "action"),
    countColumn("Parts", "parts"),
    countColumn("Rows", "rows"),
    bytesColumn("Size", "bytes_before"),
  ];
  if (!(await confirmFirst("Merge this table?", dataTable("Plan", columns, plan.steps), "Merge"))) {
    return null;
  }
  const { steps } = await post(`${route}/merge`);
  const parts = (action) =>
    steps.reduce((total, step) => total + (step.action === action ? step.parts : 0), 0);
  return notice(
    "good",
    `Merged ${plural(parts("merged"), "part")} and expired ${count(parts("expired"))}.`,
  );
}

export function tablePage({ server, name, tab, signal: pageSignal }) {
  const route = path`/tables/${name}`;
  const feed = new Feed((signal) => get(route, {}, signal), pageSignal, OFTEN_MS);

  /** A feed that loads again when the table's rows, parts or rejects have changed. */
  function follow(load) {
    const version = () => JSON.stringify([feed.data.parts, feed.data.ledger, feed.data.outcomes]);
    const follower = new Feed(load, pageSignal);
    let seen = version();
    feed.addEventListener("change", () => {
      if (version() !== seen && follower.refresh()) seen = version();
    });
    return follower;
  }

  const outcome = html("div", { class: "stack", role: "status" });
  const job = (label, act) =>
    jobButton(label, server, outcome, () => act(route).finally(() => feed.reload()));
  const actions = [
    html("a", { class: "button", href: path`#/sql?q=${sampleQuery(name)}` }, "Query"),
    job("Flush", flush),
    job("Merge…", merge),
  ];
  const views = [
    ["rows", "Rows", (table) => rowsView(route, table, follow)],
    ["schema", "Schema", () => live(feed, schemaView, { isQuiet: true })],
    ["parts", "Parts", () => partsView(route, follow)],
    ["rejects", "Rejects", () => rejectsView(route, follow, pageSignal)],
  ];
  return [
    pageHeader(name, { parent: "Tables", actions }),
    outcome,
    live(feed, headline),
    tabs(`#${route}`, views, tab, feed),
  ];
}
