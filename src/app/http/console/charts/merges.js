// For each merge, its inputs end to end above the part that they became.

import { bytes, count, percent, plural, time } from "../format.js";
import { box, chart, label, legend, MARGIN, xAxis } from "./frame.js";
import { BYTES, greatest, least, scale } from "./scales.js";

const ROW = 64;
const BAR = 14;
const VALUE_ROOM = 120;

function inputShapes(merge, x, top) {
  let before = 0;
  return merge.part_bytes.map((size) => {
    const width = x(before + size) - x(before);
    const area = { x: x(before), y: top, width: width > 3 ? width - 1 : width, height: BAR };
    before += size;
    return box(area, "bar slate");
  });
}

function drawMerge(merge, x, top) {
  const [beforeTop, afterTop] = [top + 20, top + 23 + BAR];
  const beside = (size, barTop, text) => label(x(size) + 6, barTop + 11, text);
  const after = { x: x.from, y: afterTop, width: x(merge.bytes_after) - x.from, height: BAR };
  const shapes = [
    label(x.from, top + 13, `${merge.day} · ${plural(merge.rows, "row")}`, "start", "name"),
    inputShapes(merge, x, beforeTop),
    beside(
      merge.bytes_before,
      beforeTop,
      `${bytes(merge.bytes_before)} in ${plural(merge.parts, "part")}`,
    ),
    box(after, "bar teal"),
    beside(merge.bytes_after, afterTop, `${bytes(merge.bytes_after)} in 1 part`),
  ];
  const width = x(Math.max(merge.bytes_before, merge.bytes_after)) - x.from;
  const mark = {
    area: { x: x.from, y: beforeTop, width, height: 2 * BAR + 3 },
    title: `Merged ${time(merge.time)} UTC`,
    values: [
      ["Parts", count(merge.parts)],
      ["Smallest", bytes(least(merge.part_bytes))],
      ["Largest", bytes(greatest(merge.part_bytes))],
      ["Size afterwards", percent(merge.bytes_after / merge.bytes_before)],
    ],
  };
  return { shapes, mark };
}

export function mergeChart(merges) {
  const bottom = merges.length * ROW;
  const max = greatest(merges.flatMap((merge) => [merge.bytes_before, merge.bytes_after]));
  const picture = chart("Part sizes before and after merge", bottom + MARGIN.bottom, (width) => {
    const x = scale(BYTES, [0, max], [10, width - VALUE_ROOM], 70);
    const rows = merges.map((merge, index) => drawMerge(merge, x, index * ROW));
    return {
      shapes: [xAxis(x, bottom, 20), rows.map((row) => row.shapes)],
      marks: rows.map((row) => row.mark),
    };
  });
  return [
    picture,
    legend([
      ["Before", "slate"],
      ["After", "teal"],
    ]),
  ];
}
