import { box, chart, MARGIN, xAxis, yAxis } from "./frame.js";
import { COUNT, greatest, scale, valueScale } from "./scales.js";

/** Counts along an axis. Each of `bars` is {from, to, value, title, open}, in order. */
export function barChart({ description, bars, xUnit, name, height = 220 }) {
  return chart(description, height, (width) => {
    const bottom = height - MARGIN.bottom;
    const range = [bars[0].from, bars.at(-1).to];
    const x = scale(xUnit, range, [MARGIN.left, width - MARGIN.right], 84);
    const y = valueScale(COUNT, greatest(bars.map((bar) => bar.value)), [bottom, MARGIN.top]);
    const shapes = [yAxis(y, x.from, x.to), xAxis(x, bottom)];
    const marks = bars.map(({ from, to, value, title, open }) => {
      const slot = x(to) - x(from);
      const thickness = Math.max(1, Math.min(64, slot * 0.82));
      const length = Math.max(1.5, bottom - y(value));
      const area = { x: x(from) + (slot - thickness) / 2, width: thickness };
      shapes.push(box({ ...area, y: bottom - length, height: length }, "bar teal", 1.5));
      return {
        area: { ...area, y: y.to, height: bottom - y.to },
        title,
        values: [[name, COUNT.text(value), "teal"]],
        open,
      };
    });
    return { shapes, marks };
  });
}
