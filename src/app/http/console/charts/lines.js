import { svg } from "../dom.js";
import { chart, label, line, MARGIN, xAxis, yAxis } from "./frame.js";
import { greatest, scale, valueScale } from "./scales.js";

const HEIGHT = 210;

function limitShapes({ name, value }, unit, x, y) {
  return [
    line(x.from, y(value), x.to, y(value), "limit red"),
    label(x.from + 4, y(value) - 5, `${name} ${unit.text(value)}`, "start", "note red"),
  ];
}

/** `values` has one for each of `xs`. `limit` is an optional {name, value} to rule across, and
 * `details(index)` gives more [name, text] pairs to read at a point. */
export function lineChart({ name, colour, xs, xUnit, values, unit, limit, details }) {
  const max = Math.max(greatest(values), limit?.value ?? 0);
  return chart(name, HEIGHT, (width) => {
    const bottom = HEIGHT - MARGIN.bottom;
    const x = scale(xUnit, [xs[0], xs.at(-1)], [MARGIN.left, width - MARGIN.right], 76);
    const y = valueScale(unit, max, [bottom, MARGIN.top + 8]);
    const points = xs.map((each, at) => `${x(each)},${y(values[at])}`).join(" ");
    const floor = `${x(xs.at(-1))},${bottom} ${x.from},${bottom}`;
    const shapes = [
      yAxis(y, x.from, x.to),
      xAxis(x, bottom),
      svg("polygon", { points: `${points} ${floor}`, class: `area ${colour}` }),
      svg("polyline", { points, class: `trace ${colour}` }),
      limit && limitShapes(limit, unit, x, y),
    ];
    const marks = xs.map((each, at) => ({
      area: { x: x(each), y: y.to, width: 0, height: bottom - y.to },
      title: xUnit.text(each),
      values: [[name, unit.text(values[at]), colour], ...(details?.(at) ?? [])],
    }));
    return { shapes, marks };
  });
}
