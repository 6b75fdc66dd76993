import { get } from "../api.js";
import { legend } from "../charts/frame.js";
import { lineChart } from "../charts/lines.js";
import { CLOCK, COUNT, RATE } from "../charts/scales.js";
import { html } from "../dom.js";
import { Feed, OFTEN_MS, SELDOM_MS } from "../feed.js";
import { bytes, count, duration, figure, percent, plural, sum, visible } from "../format.js";
import {
  bytesColumn,
  column,
  countColumn,
  dataTable,
  meter,
  stats,
  tableLink,
} from "../widgets/data.js";
import { pageHeader } from "../widgets/headers.js";
import { badge, empty, footnote } from "../widgets/messages.js";
import { columns, live, panel } from "../widgets/panel.js";
import { noTables } from "./lists.js";

function headline({ status, samples }) {
  const latest = samples.at(-1);
  const total = (name) => sum(status.tables, name);
  const isLagKnown = status.tables.every((table) => table.lag !== undefined);
  return stats(
    [
      "Records a second",
      figure(latest?.records_per_second),
      latest?.bytes_per_second > 0 ? `${bytes(latest.bytes_per_second)}/s` : "into all topics",
    ],
    [
      "Archive lag",
      duration(latest?.lag_seconds),
      isLagKnown ? `${plural(total("lag"), "record")} to archive` : "a topic cannot be read",
    ],
    [
      "Rows archived",
      count(total("rows")),
      `${bytes(total("bytes"))} in ${plural(total("parts"), "part")}`,
    ],
    ["Rejects", count(total("rejects")), `${plural(total("rescued"), "value")} rescued`],
  );
}

/** `series` are [name, field, colour]; `detail(sample)` is one more value to read. */
function historyChart(samples, description, unit, series, detail) {
  if (samples.length < 2) {
    return empty("Collecting samples", "The history begins when the server starts.");
  }
  return lineChart({
    description,
    unit,
    xUnit: CLOCK,
    xs: samples.map((sample) => Date.parse(sample.time)),
    series: series.map(([name, field, colour]) => ({
      name,
      colour,
      values: samples.map((sample) => sample[field]),
    })),
    details: (index) => [detail(samples[index])],
  });
}

function throughput({ samples }) {
  const series = [
    ["Produced", "records_per_second", "teal"],
    ["Archived", "archived_per_second", "violet"],
  ];
  const detail = (sample) => ["Into the log", `${bytes(sample.bytes_per_second)}/s`];
  return historyChart(samples, "Records a second", RATE, series, detail);
}

function lag({ samples }) {
  const series = [["Records", "lag_records", "blue"]];
  const detail = (sample) => ["Furthest behind", duration(sample.lag_seconds)];
  return historyChart(samples, "Records not yet archived", COUNT, series, detail);
}

function allotmentNote({
  allotment_bytes: allotment,
  max_bytes: bound,
  unbounded_topics: unbounded,
}) {
  const verdict =
    allotment === null
      ? "No allotment is set in varve.yaml."
      : `Size limits let topics take ${percent(bound / allotment)} of the allotment.`;
  return unbounded > 0 ? `${verdict} ${plural(unbounded, "topic")} without a size limit.` : verdict;
}

function storage(plan) {
  const { allotment_bytes: allotment, topic_bytes: used, max_bytes: bound } = plan;
  const boundColour = allotment !== null && bound > allotment ? "red faint" : "teal faint";
  const ofAllotment = allotment === null ? "" : ` of ${bytes(allotment)} allotted`;
  return [
    html("p", { class: "lead" }, html("b", {}, bytes(used)), ` in topics${ofAllotment}`),
    meter("Topics against the allotment", Math.max(allotment, bound, used), [
      [used, "teal"],
      [bound - used, boundColour],
    ]),
    legend([
      [`Now ${bytes(used)}`, "teal"],
      [`At their size limits ${bytes(bound)}`, boundColour],
    ]),
    footnote(allotmentNote(plan), ` Tables take another ${bytes(plan.table_bytes)}.`),
  ];
}

function findingList(findings) {
  const item = ({ severity, subject, code, message, fix }) =>
    html(
      "li",
      {},
      badge(severity, severity === "warning" ? "warning" : "bad"),
      html(
        "div",
        {},
        subject && html("strong", {}, visible(subject), " ", html("code", {}, code)),
        html("p", {}, visible(message)),
        fix && html("p", { class: "footnote" }, `Fix: ${visible(fix)}`),
      ),
    );
  return findings.length > 0 && html("ul", { class: "findings scroller" }, findings.map(item));
}

function problems({ status }) {
  return findingList(status.problems.map(({ message }) => ({ severity: "problem", message })));
}

function risks({ findings, gaps }) {
  const isError = (finding) => finding.severity === "error";
  return [
    findingList(findings.toSorted((a, b) => isError(b) - isError(a))) ||
      footnote(badge("clear", "good"), " varve check finds no risk in the settings."),
    gaps.map((gap) => footnote(`Not checked: ${visible(gap.message)}`)),
  ];
}

function tableHealth({ status }) {
  const alarming = (label, name) =>
    column(label, (row) => (row[name] > 0 ? badge(count(row[name]), "bad") : "0"), "number");
  const tableColumns = [
    column("Table", (row) => tableLink(row.table)),
    countColumn("Rows", "rows"),
    countColumn("Parts", "parts"),
    bytesColumn("Size", "bytes"),
    countColumn("Lag", "lag"),
    countColumn("Rejects", "rejects"),
    countColumn("Rescued", "rescued"),
    alarming("Gaps", "gaps"),
    alarming("Lost rows", "lost_rows"),
  ];
  return status.tables.length > 0 ? dataTable("Tables", tableColumns, status.tables) : noTables();
}

function verdict(feed, status) {
  if (feed.error) return null;
  return status.healthy
    ? badge("Healthy", "good")
    : badge(plural(status.problems.length, "problem"), "bad");
}

export function overviewPage({ signal: pageSignal }) {
  async function load(signal) {
    const [status, history] = await Promise.all([
      get("/status", {}, signal),
      get("/history", {}, signal),
    ]);
    return { status, samples: history.samples };
  }
  const now = new Feed(load, pageSignal, OFTEN_MS);
  const plan = new Feed((signal) => get("/plan", {}, signal), pageSignal, SELDOM_MS);
  const quiet = (feed, draw) => live(feed, draw, { isQuiet: true });
  // Not a `live` view: that would go on saying "Healthy" of a server that no longer answers.
  const health = html("div");
  now.addEventListener("change", () => {
    health.replaceChildren((now.data && verdict(now, now.data.status)) ?? "");
  });
  return [
    pageHeader("Overview", { actions: health }),
    live(now, headline),
    columns(
      panel("Throughput", { note: "Records a second, by UTC time" }, quiet(now, throughput)),
      panel("Archive lag", { note: "Records not yet archived, by UTC time" }, quiet(now, lag)),
    ),
    columns(
      panel("Storage", {}, live(plan, storage)),
      panel("Open findings", {}, quiet(now, problems), quiet(plan, risks)),
    ),
    panel("Tables", {}, quiet(now, tableHealth)),
  ];
}
