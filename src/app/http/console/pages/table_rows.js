// Where a table's rows are in time and on the globe, from its index alone.

import { get } from "../api.js";
import { barChart } from "../charts/bars.js";
import { extentOf, heatMap } from "../charts/heat_map.js";
import { CLOCK, ROUND_SECONDS } from "../charts/scales.js";
import { html } from "../dom.js";
import { duration, plural, sum, time } from "../format.js";
import { button } from "../widgets/controls.js";
import { empty, footnote } from "../widgets/messages.js";
import { live, panel, redraw } from "../widgets/panel.js";
import { quoteName } from "./sql.js";

const MAX_BARS = 150;
const TILES_ACROSS = 72;

const noRows = () => empty("No rows yet", "They appear with the table's first flush.");

/** The shortest round multiple of the table's window that needs no more than MAX_BARS. */
function barSeconds(spanSeconds, windowSeconds) {
  const shortest = Math.ceil(spanSeconds / MAX_BARS / windowSeconds) * windowSeconds;
  if (shortest <= windowSeconds) return windowSeconds;
  return ROUND_SECONDS.find((step) => step >= shortest && step % windowSeconds === 0) ?? shortest;
}

function gatherBars(windows, stepMs) {
  const bars = [];
  for (const { start, rows } of windows) {
    const from = Math.floor(start / stepMs) * stepMs;
    if (bars.at(-1)?.from !== from) bars.push({ from, to: from + stepMs, value: 0 });
    bars.at(-1).value += rows;
  }
  return bars;
}

function windowChart(list, zoomed, zoomTo) {
  const all = list.windows.map(({ start, rows }) => ({ start: Date.parse(start), rows }));
  const inside = all.filter(({ start }) => start >= zoomed?.from && start < zoomed?.to);
  const windows = inside.length > 0 ? inside : all;
  const seconds = barSeconds((windows.at(-1).start - windows[0].start) / 1000, list.step_seconds);
  const canZoom = seconds > list.step_seconds;
  const bars = gatherBars(windows, seconds * 1000).map((bar) => ({
    ...bar,
    title: `${duration(seconds)} from ${CLOCK.text(bar.from)}`,
    open: canZoom ? () => zoomTo(bar) : undefined,
  }));
  return [
    barChart({ description: "Rows in each window", bars, xUnit: CLOCK, name: "Rows" }),
    html(
      "div",
      { class: "actions" },
      inside.length > 0 && button("Show all", () => zoomTo(null)),
      footnote(
        `${time(bars[0].from)} to ${CLOCK.text(bars.at(-1).to)}, ${duration(seconds)} to a bar.`,
        canZoom && " Choose a bar to zoom in.",
        list.truncated && ` Only the first ${plural(all.length, "window")} are counted.`,
      ),
    ),
  ];
}

function windowPanel(route, attribute, follow) {
  const feed = follow((signal) => get(`${route}/windows`, {}, signal));
  let zoomed = null;
  function draw(list) {
    if (list.windows.length === 0) return noRows();
    const element = html("div", { class: "stack" }, windowChart(list, zoomed, zoomTo));
    function zoomTo(range) {
      zoomed = range;
      redraw(element, windowChart(list, zoomed, zoomTo));
    }
    return element;
  }
  return panel("Rows per window", { note: `By ${attribute.name}` }, live(feed, draw));
}

const hasPosition = (tile) => tile.tile !== null;

/** Starts with large tiles, and goes to smaller ones for as long as the rows' extent allows. */
async function loadTiles(route, attribute, around, signal) {
  const where = around && `in_box(${quoteName(attribute.name)}, ${around.join(", ")})`;
  let zoom = Math.min(attribute.zoom, 5);
  for (;;) {
    const list = await get(`${route}/tiles`, { attribute: attribute.name, zoom, where }, signal);
    const { south, west, north, east } = extentOf(list.tiles.filter(hasPosition));
    const span = Math.max(east - west, 2 * (north - south));
    const finer = Math.min(attribute.zoom, Math.floor(Math.log2((360 * TILES_ACROSS) / span)));
    if (!(finer > zoom)) return { ...list, isZoomed: around !== null };
    zoom = finer;
  }
}

/** The tile and its neighbours, just short of the ones beyond: south, west, north, east. */
function surroundings({ south, west, north, east }) {
  const reach = (east - west) * 0.999;
  return [
    Math.max(-90, south - reach),
    Math.max(-180, west - reach),
    Math.min(90, north + reach),
    Math.min(180, east + reach),
  ];
}

function tilePanel(route, attribute, follow) {
  let around = null;
  const feed = follow((signal) => loadTiles(route, attribute, around, signal));
  function zoomTo(tile) {
    around = tile && surroundings(tile);
    feed.reload();
  }
  function draw({ tiles, zoom, isZoomed }) {
    const placed = tiles.filter(hasPosition);
    const unplaced = sum(tiles, "rows") - sum(placed, "rows");
    const canZoom = placed.length > 0 && zoom < attribute.zoom;
    return [
      placed.length > 0
        ? heatMap(placed, canZoom ? zoomTo : undefined)
        : empty("No rows with a position"),
      html(
        "div",
        { class: "actions" },
        isZoomed && button("Show all", () => zoomTo(null)),
        footnote(
          `${plural(placed.length, "tile")} at zoom ${zoom}.`,
          canZoom && " Choose a tile to zoom in.",
          unplaced > 0 && ` ${plural(unplaced, "row")} without a position.`,
        ),
      ),
    ];
  }
  return panel("Rows per tile", { note: `By ${attribute.name}` }, live(feed, draw));
}

export function rowsView(route, table, follow) {
  const ofType = (type) => table.index.filter((attribute) => attribute.type === type);
  return [
    windowPanel(route, ofType("timewindow")[0], follow),
    ofType("heretile").map((attribute) => tilePanel(route, attribute, follow)),
  ];
}
