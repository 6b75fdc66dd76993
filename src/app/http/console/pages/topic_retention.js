import { get } from "../api.js";
import { segmentChart } from "../charts/segments.js";
import { Feed, OFTEN_MS } from "../feed.js";
import { duration } from "../format.js";
import { select } from "../widgets/controls.js";
import { bytesColumn, column, countColumn, dataTable, textColumn } from "../widgets/data.js";
import { empty, footnote } from "../widgets/messages.js";
import { live, panel } from "../widgets/panel.js";

const LANES = 8;

/** {ms, bytes}, each null where the topic has no such limit. */
export function limitsOf(topic) {
  function limit(name) {
    const value = Number(topic.settings.find((each) => each.setting === name)?.value ?? -1);
    return value >= 0 ? value : null;
  }
  return { ms: limit("retention.ms"), bytes: limit("retention.bytes") };
}

const listsSegments = (topic) => topic.partitions.every((each) => each.segments !== null);

/** Kafka does not list segments, so there a partition is drawn as one. */
function asOneSegment({ partition, start_offset, end_offset, bytes }) {
  return { partition, bytes, first_offset: start_offset, next_offset: end_offset };
}

async function loadLanes(route, first, isByTime, signal) {
  const topic = await get(route, {}, signal);
  const partitions = topic.partitions.slice(first, first + LANES);
  const load = async (partition) =>
    listsSegments(topic)
      ? get(`${route}/segments`, { partition: partition.partition }, signal)
      : { segments: [asOneSegment(partition)] };
  const lists = await Promise.all(partitions.map(load));
  return {
    partitions,
    isByTime,
    segments: lists
      .flatMap((list) => list.segments)
      .filter((segment) => segment.next_offset > segment.first_offset),
    isTruncated: lists.some((list) => list.truncated),
    groups: topic.groups,
    limits: limitsOf(topic),
    now: Date.parse(topic.time),
  };
}

function drawLanes(lanes) {
  if (lanes.segments.length === 0) {
    return empty("No records", "Segments appear here as records arrive.");
  }
  return [
    segmentChart(lanes),
    lanes.isTruncated && footnote("Only the oldest segments are drawn."),
  ];
}

function segmentPanel(route, topic, pageSignal) {
  const total = topic.partitions.length;
  const ranges = Array.from({ length: Math.ceil(total / LANES) }, (_, index) => [
    index * LANES,
    `Partitions ${index * LANES} to ${Math.min(total, (index + 1) * LANES) - 1}`,
  ]);
  const axes = [
    ["time", "By arrival time (UTC)"],
    ["offset", "By offset"],
  ];
  const reload = () => feed.reload();
  const range = Object.assign(select(ranges, 0, reload), { ariaLabel: "Partitions" });
  const axis = select(listsSegments(topic) ? axes : axes.slice(1), "time", reload);
  axis.ariaLabel = "Axis";
  const load = (signal) => loadLanes(route, Number(range.value), axis.value === "time", signal);
  const feed = new Feed(load, pageSignal, OFTEN_MS);
  const note = listsSegments(topic)
    ? "A segment goes once all of it is past a limit, unless it is held"
    : "Kafka does not list segments, so each partition is drawn whole";
  return panel(
    "Segments",
    { note, actions: [ranges.length > 1 && range, axis] },
    live(feed, drawLanes),
  );
}

function partitionTable({ partitions }) {
  const columns = [
    countColumn("Partition", "partition"),
    countColumn("Start", "start_offset"),
    countColumn("End", "end_offset"),
    countColumn("Segments", "segments"),
    bytesColumn("Size", "bytes"),
    column("Oldest", (row) => duration(row.oldest_age_seconds), "number"),
    textColumn("First limit", "limit", "whole"),
    textColumn("Holder", "holder"),
    bytesColumn("Held", "held_bytes"),
  ];
  return dataTable("Partitions", columns, partitions);
}

function groupTable({ groups }) {
  const columns = [
    textColumn("Group", "group"),
    countColumn("Partition", "partition"),
    countColumn("Offset", "offset"),
    countColumn("Lag", "lag"),
    textColumn("Member", "member"),
    textColumn("Host", "host"),
  ];
  return groups.length > 0
    ? dataTable("Groups", columns, groups)
    : empty("No groups", "No consumer group has read this topic.");
}

export function retentionView(route, topicFeed, pageSignal) {
  return [
    segmentPanel(route, topicFeed.data, pageSignal),
    panel("Partitions", {}, live(topicFeed, partitionTable, { isQuiet: true })),
    panel("Groups", {}, live(topicFeed, groupTable, { isQuiet: true })),
  ];
}
