import { svg } from "../dom.js";
import { chart, label, legend, line, MARGIN, xAxis, yAxis } from "./frame.js";
import { greatest, scale, valueScale } from "./scales.js";

function seriesShapes({ values, colour }, xs, x, y) {
  const points = values.map((value, at) => `${x(xs[at]).toFixed(1)},${y(value).toFixed(1)}`);
  const floor = `${x(xs.at(-1))},${y(0)} ${x(xs[0])},${y(0)}`;
  return [
    svg("polygon", { points: `${points.join(" ")} ${floor}`, class: `area ${colour}` }),
    svg("polyline", { points: points.join(" "), class: `trace ${colour}` }),
  ];
}

/** Each of `series` is {name, colour, values}, with a value for each of `xs`. `limit` is an
 * optional {name, value} to rule across, and `details(index)` adds to a point's values. */
export function lineChart({ description, xs, xUnit, unit, series, limit, details, height = 190 }) {
  const max = greatest([...series.flatMap((each) => each.values), limit?.value ?? 0]);
  const picture = chart(description, height, (width) => {
    const bottom = height - MARGIN.bottom;
    const x = scale(xUnit, [xs[0], xs.at(-1)], [MARGIN.left, width - MARGIN.right], 84);
    const y = valueScale(unit, max, [bottom, MARGIN.top + (limit ? 8 : 0)]);
    const shapes = [
      yAxis(y, x.from, x.to),
      xAxis(x, bottom),
      series.map((each) => seriesShapes(each, xs, x, y)),
      limit && [
        line(x.from, y(limit.value), x.to, y(limit.value), "limit red"),
        label(
          x.from + 4,
          y(limit.value) - 5,
          `${limit.name} ${unit.text(limit.value)}`,
          "start",
          "note red",
        ),
      ],
    ];
    const marks = xs.map((value, index) => ({
      area: { x: x(value), y: y.to, width: 0, height: bottom - y.to },
      title: xUnit.text(value),
      values: [
        ...series.map((each) => [each.name, unit.text(each.values[index]), each.colour]),
        ...(details?.(index) ?? []),
      ],
    }));
    return { shapes, marks };
  });
  return [picture, series.length > 1 && legend(series.map((each) => [each.name, each.colour]))];
}
