import { get, path } from "../api.js";
import { Feed, OFTEN_MS } from "../feed.js";
import { bytes, count, duration, plural, sum, visible } from "../format.js";
import { column, dataTable, stats, tableLink, textColumn } from "../widgets/data.js";
import { pageHeader, tabs } from "../widgets/headers.js";
import { badge, notice } from "../widgets/messages.js";
import { live, panel } from "../widgets/panel.js";
import { recordsView } from "./topic_records.js";
import { limitsOf, retentionView } from "./topic_retention.js";
import { whatIfView } from "./topic_what_if.js";

function headline(topic) {
  const limits = limitsOf(topic);
  const ages = topic.partitions.flatMap((partition) => partition.oldest_age_seconds ?? []);
  const problems = new Set(topic.partitions.flatMap((partition) => partition.problem ?? []));
  const holders = new Set(
    topic.partitions.flatMap((each) => (each.held_bytes > 0 ? each.holder : [])),
  );
  const held = sum(topic.partitions, "held_bytes");
  const tables = topic.tables.map(({ table }, index) => [index > 0 && ", ", tableLink(table)]);
  return [
    [...problems].map((problem) => notice("bad", `Producers are refused: ${visible(problem)}`)),
    stats(
      [
        "Records",
        count(topic.records),
        tables.length > 0 ? ["archived in ", tables] : "in no table",
      ],
      [
        "Size",
        bytes(topic.bytes),
        limits.bytes === null
          ? "no size limit"
          : `limit ${bytes(limits.bytes)} × ${plural(topic.partitions.length, "partition")}`,
      ],
      [
        "Oldest record",
        duration(ages.length > 0 ? Math.max(...ages) : null),
        limits.ms === null ? "no age limit" : `limit ${duration(limits.ms / 1000)}`,
      ],
      [
        "Held past a limit",
        bytes(held),
        held > 0 ? `for ${visible([...holders].join(", "))}` : "nothing is overdue",
      ],
    ),
  ];
}

function settings(topic) {
  const columns = [
    textColumn("Setting", "setting", "code"),
    textColumn("Value", "value", "code"),
    column("Source", (row) =>
      row.source === "topic" ? badge("set on the topic", "good") : "default",
    ),
  ];
  const isOwn = (row) => row.source === "topic";
  return dataTable(
    "Settings",
    columns,
    topic.settings.toSorted((a, b) => isOwn(b) - isOwn(a)),
  );
}

export function topicPage({ name, tab, signal: pageSignal }) {
  const route = path`/topics/${name}`;
  const feed = new Feed((signal) => get(route, {}, signal), pageSignal, OFTEN_MS);
  const views = [
    ["retention", "Retention", () => retentionView(route, feed, pageSignal)],
    ["records", "Records", (topic) => recordsView(route, topic, pageSignal)],
    ["what-if", "What if", () => whatIfView(route, pageSignal)],
    ["settings", "Settings", () => panel("Settings", {}, live(feed, settings, { isQuiet: true }))],
  ];
  return [
    pageHeader(name, { parent: "Topics" }),
    live(feed, headline),
    tabs(`#${route}`, views, tab, feed),
  ];
}
