import { get } from "../api.js";
import { mergeChart } from "../charts/merges.js";
import { greatest } from "../charts/scales.js";
import { bytes, plural } from "../format.js";
import {
  bytesColumn,
  column,
  countColumn,
  dataTable,
  meter,
  textColumn,
  timeColumn,
} from "../widgets/data.js";
import { empty, footnote } from "../widgets/messages.js";
import { live, panel } from "../widgets/panel.js";

const MAX_MERGES = 8;
const MAX_PARTS = 500;

function drawMerges({ merges, truncated }) {
  if (merges.length === 0) {
    return empty(
      "No recent merges",
      "A merge is shown until a vacuum deletes the parts that it replaced.",
    );
  }
  return [mergeChart(merges), truncated && footnote(`The last ${plural(merges.length, "merge")}.`)];
}

function drawParts({ parts, truncated }) {
  if (parts.length === 0) return empty("No parts yet", "Each flush writes one for each day in it.");
  const largest = greatest(parts.map((part) => part.bytes));
  const columns = [
    textColumn("Part", "id", "code whole"),
    timeColumn("From", "min_time"),
    timeColumn("To", "max_time"),
    countColumn("Rows", "rows"),
    bytesColumn("Size", "bytes"),
    column("Against the largest", (part) =>
      meter(bytes(part.bytes), largest, [[part.bytes, "teal"]]),
    ),
  ];
  return [
    dataTable("Live parts", columns, parts),
    truncated &&
      footnote(`The oldest ${plural(parts.length, "part")}; varve table parts lists all.`),
  ];
}

export function partsView(route, follow) {
  const merges = follow((signal) => get(`${route}/merges`, { limit: MAX_MERGES }, signal));
  const parts = follow((signal) => get(`${route}/parts`, { limit: MAX_PARTS }, signal));
  return [
    panel(
      "Merges",
      { note: "Part sizes before and after, the newest first" },
      live(merges, drawMerges),
    ),
    panel("Live parts", {}, live(parts, drawParts)),
  ];
}
