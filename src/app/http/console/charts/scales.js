// From values to pixels, and the round values that an axis names.

import { bytes, count, duration, figure, shortCount, time } from "../format.js";

const HOUR = 3600;
const DAY = 86400;

export const ROUND_SECONDS = [
  ...[1, 2, 5, 10, 15, 30],
  ...[1, 2, 5, 10, 15, 30].map((minutes) => minutes * 60),
  ...[1, 2, 3, 6, 12].map((hours) => hours * HOUR),
  ...[1, 2, 7, 14, 30, 90, 180].map((days) => days * DAY),
];

function decimalStep(least) {
  const power = 10 ** Math.floor(Math.log10(least));
  return [1, 2, 5, 10].find((factor) => factor * power >= least) * power;
}

const wholeStep = (least) => Math.max(1, decimalStep(least));

function secondsStep(least) {
  return ROUND_SECONDS.find((step) => step >= least) ?? decimalStep(least / DAY) * DAY;
}

function clockLabel(ms, stepMs) {
  const [date, clock] = time(ms).split(" ");
  if (stepMs < 60000) return clock;
  return ms % (DAY * 1000) === 0 ? date : clock.slice(0, 5);
}

// A unit has the next round `step`, the `label` of a tick, and the `text` of an exact value.
const perSecond = (format) => (value) => `${format(value)}/s`;
export const COUNT = { step: wholeStep, label: shortCount, text: count };
export const OFFSET = { step: wholeStep, label: count, text: count };
export const RATE = { step: wholeStep, label: perSecond(shortCount), text: perSecond(figure) };
export const BYTES = { step: wholeStep, label: bytes, text: bytes };
export const SECONDS = { step: secondsStep, label: duration, text: duration };
export const CLOCK = {
  step: (leastMs) => secondsStep(leastMs / 1000) * 1000,
  label: clockLabel,
  text: (ms) => `${time(ms)} UTC`,
};

export function degrees(positive, negative) {
  const text = (value) =>
    `${Number(Math.abs(value).toFixed(4))}°${value > 0 ? positive : value < 0 ? negative : ""}`;
  const step = (least) => [15, 30, 60, 90].find((each) => least > 10 && each >= least);
  return { step: (least) => step(least) ?? decimalStep(least), label: text, text };
}

/** A function from `min`..`max` to `from`..`to`, with `ticks` at least `gap` pixels apart. */
export function scale(unit, [min, max], [from, to], gap) {
  const span = max - min || 1;
  const place = (value) => from + ((value - min) / span) * (to - from);
  const step = unit.step(span / Math.max(1, Math.abs(to - from) / gap));
  const ticks = [];
  for (let index = Math.ceil(min / step); index * step <= min + span; index++) {
    const value = index * step + 0; // not -0
    ticks.push({ at: place(value), label: unit.label(value, step) });
  }
  return Object.assign(place, { ticks, from, to });
}

/** From zero up to the first round value that is no less than `max`. */
export function valueScale(unit, max, [from, to]) {
  const step = unit.step((max || 1) / 4);
  const top = Math.max(1, Math.ceil(max / step));
  const place = (value) => from + (value / (top * step)) * (to - from);
  const ticks = Array.from({ length: top + 1 }, (_, index) => ({
    at: place(index * step),
    label: unit.label(index * step),
  }));
  return Object.assign(place, { ticks, from, to });
}

export const greatest = (values) => values.reduce((a, b) => Math.max(a, b), -Infinity);
export const least = (values) => values.reduce((a, b) => Math.min(a, b), Infinity);
