import { get } from "../api.js";
import { legend } from "../charts/frame.js";
import { lineChart } from "../charts/lines.js";
import { CLOCK, COUNT, RATE } from "../charts/scales.js";
import { html, setChildren } from "../dom.js";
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
  topicLink,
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
    ["Rejects", count(total("rejects")), `${plural(total("rescued_values"), "value")} rescued`],
  );
}

function historyChart(samples, field, details, look) {
  if (samples.length < 2) {
    return empty("Collecting samples", "The history begins when the server starts.");
  }
  return lineChart({
    ...look,
    xUnit: CLOCK,
    xs: samples.map((sample) => Date.parse(sample.time)),
    values: samples.map((sample) => sample[field]),
    details: (index) => details(samples[index]),
  });
}

// Archiving comes in bursts, a flush at a time, which as a second line would dwarf the first.
function throughput({ samples }) {
  const details = (sample) => [
    ...(sample.bytes_per_second > 0 ? [["Bytes", `${bytes(sample.bytes_per_second)}/s`]] : []),
    ["Archived", RATE.text(sample.archived_per_second)],
  ];
  const look = { name: "Produced", colour: "teal", unit: RATE };
  return historyChart(samples, "records_per_second", details, look);
}

function lag({ samples }) {
  const details = (sample) => [["Furthest behind", duration(sample.lag_seconds)]];
  const look = { name: "Not yet archived", colour: "blue", unit: COUNT };
  return historyChart(samples, "lag_records", details, look);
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
  return unbounded > 0
    ? `${verdict} There is no size limit on ${plural(unbounded, "topic")}.`
    : verdict;
}

function largestTopics({ topics }) {
  const largest = topics
    .filter((each) => each.bytes !== null)
    .toSorted((a, b) => b.bytes - a.bytes)
    .slice(0, 4);
  const topicColumns = [
    column("Topic", (row) => topicLink(row.topic)),
    bytesColumn("One copy now", "bytes"),
    column(
      "At most",
      (row) => (row.max_bytes === null ? "no bound" : bytes(row.max_bytes)),
      "number",
    ),
    column("Keeps", (row) => duration(row.retention_seconds), "number"),
  ];
  return largest.length > 0 && dataTable("Largest topics", topicColumns, largest);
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
    largestTopics(plan),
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
    findings.length > 2 &&
      footnote(`${plural(findings.length, "risk")} in the settings, errors first`),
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
    countColumn("Rescued", "rescued_values"),
    alarming("Gaps", "gaps"),
    alarming("Lost rows", "lost_rows"),
  ];
  return status.tables.length > 0 ? dataTable("Tables", tableColumns, status.tables) : noTables();
}

function healthBadge({ status }) {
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
    setChildren(health, now.data && !now.error && healthBadge(now.data));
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
