// A lane for each partition: its segments, where retention cuts, and how far each reader has come.

import { svg } from "../dom.js";
import { bytes, count, duration, time } from "../format.js";
import { box, chart, label, legend, line, MARGIN, xAxis } from "./frame.js";
import { CLOCK, greatest, least, OFFSET, scale } from "./scales.js";

const BAR = 22;
const ABOVE_BAR = 20;
const READER_ROW = 15;
const MAX_GROUPS = 6;
const STATES = {
  free: { name: "Kept by the limits", colour: "teal" },
  needed: { name: "Needed by the hold", colour: "sky" },
  held: { name: "Past a limit, but held", colour: "gold" },
};

/** Segments with their `state`, and their `start` and `end` along the axis. */
function placeSegments(partition, segments, isByTime) {
  let before = 0;
  return segments.map((segment) => {
    const isHeld = before + segment.bytes / 2 < partition.held_bytes;
    const isNeeded = partition.holder !== null && segment.next_offset > partition.hold_offset;
    before += segment.bytes;
    return {
      ...segment,
      state: STATES[isHeld ? "held" : isNeeded ? "needed" : "free"],
      start: isByTime
        ? Date.parse(segment.arrived_after ?? segment.last_arrival)
        : segment.first_offset,
      end: isByTime ? Date.parse(segment.last_arrival) : segment.next_offset,
    };
  });
}

const within = (segment, share) =>
  segment.start + Math.max(0, Math.min(1, share)) * (segment.end - segment.start);

// Only a segment's ends have known times, so records are taken to be spread evenly between them.
function placeOffset(segments, offset) {
  const segment = segments.find((each) => offset < each.next_offset) ?? segments.at(-1);
  const { first_offset: first, next_offset: next } = segment;
  return within(segment, (offset - first) / (next - first));
}

/** Where the newest `limit` bytes begin; undefined if there are fewer. */
function placeSizeLimit(segments, limit) {
  let rest = limit;
  for (const segment of segments.toReversed()) {
    if (rest <= segment.bytes) return within(segment, 1 - rest / segment.bytes);
    rest -= segment.bytes;
  }
  return undefined;
}

function readersOf(partition, groups) {
  const hold = {
    name: `hold: ${partition.holder}`,
    offset: partition.hold_offset,
    colour: "amber",
  };
  const furthestBehind = groups
    .filter((group) => group.partition === partition.partition && group.offset !== null)
    .toSorted((a, b) => a.offset - b.offset)
    .slice(0, MAX_GROUPS)
    .map((group) => ({ name: group.group, offset: group.offset, colour: "violet" }));
  return partition.holder === null ? furthestBehind : [hold, ...furthestBehind];
}

function drawSegment(segment, partition, x, top) {
  const width = x(segment.end) - x(segment.start);
  const area = { x: x(segment.start), y: top, width: Math.max(2, width - 1.5), height: BAR };
  return {
    shapes: box(area, `segment ${segment.state.colour}`, 2),
    mark: {
      area,
      title: `Partition ${partition.partition}: ${segment.state.name.toLowerCase()}`,
      values: [
        ["Offsets", `${count(segment.first_offset)} to ${count(segment.next_offset - 1)}`],
        ["Size", bytes(segment.bytes)],
        ["Last arrival (UTC)", time(segment.last_arrival)],
      ],
    },
  };
}

/** Text beside a point, on the side that has more room. */
function beside(at, y, text, x, kind) {
  const isLeft = at > (x.from + x.to) / 2;
  const short = text.length > 40 ? `${text.slice(0, 39)}…` : text;
  return label(at + (isLeft ? -8 : 8), y, short, isLeft ? "end" : "start", kind);
}

function drawReader(reader, { partition, segments }, x, barTop, row) {
  const at = x(placeOffset(segments, reader.offset));
  const top = barTop + BAR + 3 + row * READER_ROW;
  return {
    shapes: [
      line(at, barTop + BAR, at, top, `stem ${reader.colour}`),
      svg("path", { d: `M${at} ${top}l5 9h-10z`, class: `reader ${reader.colour}` }),
      beside(at, top + 9, reader.name, x, `note ${reader.colour}`),
    ],
    mark: {
      area: { x: at - 6, y: top - 1, width: 12, height: 11 },
      title: reader.name,
      values: [
        ["Offset", count(reader.offset)],
        ["Records behind", count(partition.end_offset - reader.offset)],
      ],
    },
  };
}

function drawLane(lane, limits, x) {
  const { partition, segments, readers } = lane;
  const top = lane.top + ABOVE_BAR;
  const shapes = [
    label(x.from - 10, top + 15, `P${partition.partition}`, "end", "name"),
    box({ x: x.from, y: top, width: x.to - x.from, height: BAR }, "ground", 2),
  ];
  if (segments.length === 0) {
    return [{ shapes: [shapes, label(x.from + 8, top + 15, "empty")] }];
  }
  const cut = limits.bytes === null ? undefined : placeSizeLimit(segments, limits.bytes);
  return [
    { shapes },
    ...segments.map((segment) => drawSegment(segment, partition, x, top)),
    // The lowest first, so that no stem is drawn over a name.
    ...readers.map((reader, row) => drawReader(reader, lane, x, top, row)).reverse(),
    {
      shapes: cut !== undefined && [
        line(x(cut), top - 13, x(cut), top + BAR + 2, "limit red"),
        beside(x(cut), top - 5, `size limit ${bytes(limits.bytes)}`, x, "note red"),
      ],
    },
  ];
}

/** Reaches to the present and to the age limit, unless that would squeeze the segments into a
 * corner. */
function timeRange(segments, now, limitMs) {
  const oldest = least(segments.map((segment) => segment.start));
  const newest = greatest(segments.map((segment) => segment.end));
  const span = Math.max(newest - oldest, 1000);
  const cut = now - (limitMs ?? Infinity);
  const end = now - newest < span ? now : oldest + span;
  const showsLimit = cut > oldest - 2 * span;
  const start = showsLimit ? Math.min(oldest, cut) : oldest;
  return { range: [start - span / 100, Math.max(end, cut)], showsLimit };
}

function ageLimitShapes(limitMs, at, x, bottom) {
  const text = `age limit ${duration(limitMs / 1000)}`;
  return at === undefined
    ? label(x.from, 11, `← ${text}`, "start", "note red")
    : [line(at, 2, at, bottom, "limit red"), beside(at, 11, text, x, "note red")];
}

/** `segments` have records, and times too if `isByTime`. `limits` is {ms, bytes}, null for none. */
export function segmentChart({ partitions, segments, groups, limits, now, isByTime }) {
  let bottom = isByTime && limits.ms !== null ? 12 : 0;
  const lanes = partitions.map((partition) => {
    const own = segments.filter((segment) => segment.partition === partition.partition);
    const readers = own.length > 0 ? readersOf(partition, groups) : [];
    const top = bottom;
    bottom += ABOVE_BAR + BAR + 4 + readers.length * READER_ROW;
    return { partition, readers, top, segments: placeSegments(partition, own, isByTime) };
  });
  const placed = lanes.flatMap((lane) => lane.segments);
  const offsets = (name) => partitions.map((partition) => partition[name]);
  const { range, showsLimit } = isByTime
    ? timeRange(placed, now, limits.ms)
    : { range: [least(offsets("start_offset")), greatest(offsets("end_offset"))] };
  const picture = chart("Segments of each partition", bottom + MARGIN.bottom, (width) => {
    const x = scale(isByTime ? CLOCK : OFFSET, range, [40, width - MARGIN.right], 90);
    const pieces = lanes.flatMap((lane) => drawLane(lane, limits, x));
    const ageLimitAt = showsLimit ? x(now - limits.ms) : undefined;
    return {
      shapes: [
        xAxis(x, bottom, lanes[0].top + ABOVE_BAR),
        isByTime && limits.ms !== null && ageLimitShapes(limits.ms, ageLimitAt, x, bottom),
        pieces.map((piece) => piece.shapes),
        // The line is behind the names, and so has to be drawn again over the segments.
        showsLimit &&
          lanes.map(({ top }) =>
            line(ageLimitAt, top + ABOVE_BAR, ageLimitAt, top + ABOVE_BAR + BAR, "limit red"),
          ),
      ],
      marks: pieces.flatMap((piece) => piece.mark ?? []),
    };
  });
  const key = [
    ...Object.values(STATES).map((state) => [state.name, state.colour]),
    ["Hold", "amber pointer"],
    ["Group", "violet pointer"],
  ];
  return [picture, legend(key)];
}
