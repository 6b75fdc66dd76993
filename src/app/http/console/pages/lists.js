// The lists of topics, groups and tables.

import { get } from "../api.js";
import { Feed, OFTEN_MS } from "../feed.js";
import {
  bytesColumn,
  column,
  countColumn,
  dataTable,
  tableLink,
  textColumn,
  topicLink,
} from "../widgets/data.js";
import { pageHeader } from "../widgets/headers.js";
import { empty } from "../widgets/messages.js";
import { live, panel } from "../widgets/panel.js";

/** Of the answer to `route`, the list that has its name. */
function listPanel(title, route, columns, whenEmpty, pageSignal) {
  const feed = new Feed((signal) => get(`/${route}`, {}, signal), pageSignal, OFTEN_MS);
  const draw = (answer) =>
    answer[route].length > 0 ? dataTable(title, columns, answer[route]) : whenEmpty();
  return panel(title, {}, live(feed, draw));
}

export function noTables() {
  return empty(
    "No tables yet",
    "Name one under tables: in varve.yaml, or import a file.",
    "varve import events.jsonl --table events",
  );
}

function noTopics() {
  return empty(
    "No topics yet",
    "Point a Kafka producer at this server, or send a file.",
    "varve produce events events.jsonl",
  );
}

export function topicListPage({ signal }) {
  const topics = [
    column("Topic", (row) => topicLink(row.topic)),
    countColumn("Partitions", "partitions"),
    countColumn("Replicas", "replicas"),
    countColumn("Records", "records"),
    bytesColumn("Size", "bytes"),
  ];
  const groups = [
    textColumn("Group", "group"),
    textColumn("State", "state"),
    textColumn("Topics", "topics"),
    countColumn("Members", "members"),
    countColumn("Lag", "lag"),
  ];
  const noGroups = () => empty("No groups", "A group appears when a consumer joins it.");
  return [
    pageHeader("Topics"),
    listPanel("All topics", "topics", topics, noTopics, signal),
    listPanel("Consumer groups", "groups", groups, noGroups, signal),
  ];
}

export function tableListPage({ signal }) {
  const tables = [
    column("Table", (row) => tableLink(row.table)),
    column("Topic", (row) => topicLink(row.topic)),
    textColumn("Format", "format"),
    textColumn("Index", "index"),
    countColumn("Rows", "rows"),
    countColumn("Parts", "parts"),
    bytesColumn("Size", "bytes"),
  ];
  return [pageHeader("Tables"), listPanel("All tables", "tables", tables, noTables, signal)];
}
