// Tiles on a plain grid of latitude and longitude, in which they are square.

import { html } from "../dom.js";
import { count } from "../format.js";
import { box, chart, MARGIN, xAxis, yAxis } from "./frame.js";
import { degrees, greatest, least, scale } from "./scales.js";

const HEIGHT = 380;
const SHADES = 6;
const LATITUDE = degrees("N", "S");
const LONGITUDE = degrees("E", "W");

export function extentOf(tiles) {
  const all = (side) => tiles.map((tile) => tile[side]);
  return {
    south: least(all("south")),
    west: least(all("west")),
    north: greatest(all("north")),
    east: greatest(all("east")),
  };
}

/** A degree is as long across as it is up, and nothing beyond the globe is shown. */
function fit({ south, west, north, east }, width) {
  const across = width - MARGIN.left - MARGIN.right;
  const up = HEIGHT - MARGIN.top - MARGIN.bottom;
  const pixels = Math.min(across / (east - west), up / (north - south)) / 1.15;
  function axis(unit, middle, bound, room, pixelMiddle, direction, gap) {
    const half = Math.min(bound, room / pixels / 2);
    const centre = Math.max(half - bound, Math.min(bound - half, middle));
    const ends = [-1, 1].map((side) => pixelMiddle + side * direction * half * pixels);
    return scale(unit, [centre - half, centre + half], ends, gap);
  }
  return {
    x: axis(LONGITUDE, (west + east) / 2, 180, across, MARGIN.left + across / 2, 1, 64),
    y: axis(LATITUDE, (south + north) / 2, 90, up, MARGIN.top + up / 2, -1, 44),
  };
}

function shadeLegend(min, max) {
  const swatches = Array.from({ length: SHADES }, (_, at) => html("i", { class: `heat-${at}` }));
  return html(
    "div",
    { class: "shades" },
    count(min),
    html("span", {}, swatches),
    `${count(max)} rows`,
  );
}

/** Shades go by the logarithm of `rows`. `open(tile)`, if given, answers a click. */
export function heatMap(tiles, open) {
  const rows = tiles.map((tile) => tile.rows);
  const [min, max] = [least(rows), greatest(rows)];
  const share = (value) => (min === max ? 1 : Math.log(value / min) / Math.log(max / min));
  const shade = (value) => Math.min(SHADES - 1, Math.floor(share(value) * SHADES));
  const busiestFirst = tiles.toSorted((a, b) => b.rows - a.rows);
  const picture = chart("Rows in each tile", HEIGHT, (width) => {
    const { x, y } = fit(extentOf(tiles), width);
    const ground = { x: x.from, y: y.to, width: x.to - x.from, height: y.from - y.to };
    const shapes = [box(ground, "ground"), yAxis(y, x.from, x.to), xAxis(x, y.from, y.to)];
    const marks = busiestFirst.map((tile) => {
      const area = {
        x: x(tile.west),
        y: y(tile.north),
        width: x(tile.east) - x(tile.west),
        height: y(tile.south) - y(tile.north),
      };
      shapes.push(box(area, `tile heat-${shade(tile.rows)}`));
      return {
        area,
        title: `Tile ${tile.tile}`,
        values: [
          ["Rows", count(tile.rows)],
          ["Latitude", `${LATITUDE.text(tile.south)} to ${LATITUDE.text(tile.north)}`],
          ["Longitude", `${LONGITUDE.text(tile.west)} to ${LONGITUDE.text(tile.east)}`],
        ],
        open: open && (() => open(tile)),
      };
    });
    return { shapes, marks };
  });
  return [picture, shadeLegend(min, max)];
}
