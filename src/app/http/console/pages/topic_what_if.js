// Every figure here is the server's, from the code behind `varve plan`.

import { get } from "../api.js";
import { lineChart } from "../charts/lines.js";
import { BYTES, SECONDS } from "../charts/scales.js";
import { html } from "../dom.js";
import { Feed } from "../feed.js";
import { bytes, duration, parseBytes, sentence } from "../format.js";
import { button, field, textInput } from "../widgets/controls.js";
import { stats } from "../widgets/data.js";
import { footnote, notice } from "../widgets/messages.js";
import { columns, live, panel } from "../widgets/panel.js";

const NO_LIMIT = Infinity;
const ASSUMED_RATE = 1e6;
const POINTS = 400;

const decades = (from, to) =>
  Array.from(
    { length: 3 * (to - from) + 1 },
    (_, at) => [1, 2, 5][at % 3] * 10 ** (from + Math.floor(at / 3)),
  );
const limitOr = (parse) => (text) => (/^(none|-1)$/i.test(text) ? NO_LIMIT : parse(text));
const noneOr = (format) => (value) => (value === NO_LIMIT ? "none" : format(value));

// By the API's parameter. `steps` are the slider's; any other value can be typed.
const DIALS = {
  hours: {
    label: "Hours",
    example: "24, or none",
    steps: [0.25, 0.5, 1, 2, 4, 6, 12, 24, 48, 72, 168, 336, 720, 2160, NO_LIMIT],
    parse: limitOr(Number),
    format: noneOr((hours) => String(Number(hours.toPrecision(4)))),
  },
  bytes: {
    label: "Bytes a partition",
    example: "2GiB, or none",
    steps: [...decades(6, 12), NO_LIMIT],
    parse: limitOr(parseBytes),
    format: noneOr(bytes),
  },
  partitions: {
    label: "Partitions",
    example: "a whole number",
    steps: [1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 128],
    parse: (text) => (/^\d+$/.test(text) ? Number(text) : NaN),
    format: String,
  },
  rate: {
    label: "Traffic",
    example: "2MB/s",
    steps: decades(3, 9),
    parse: (text) => parseBytes(text.replace(/\/s$/, "")),
    format: (rate) => `${bytes(rate)}/s`,
  },
};

/** A box and a slider for one value. `set` shows a value without calling `onChange`. */
function dial({ label, example, steps, parse, format }, onChange) {
  const box = textInput({ oninput: typed });
  const slider = html("input", { type: "range", max: steps.length - 1, oninput: slid });
  slider.ariaLabel = `${label}, in steps`;
  const problem = html("p", { class: "problem", role: "status" });
  function reflect(value) {
    const above = steps.findIndex((step) => step >= value);
    slider.value = above < 0 ? steps.length - 1 : above;
    slider.ariaValueText = format(value);
    box.ariaInvalid = null;
    problem.textContent = "";
  }
  function set(value) {
    box.value = format(value);
    reflect(value);
  }
  function slid() {
    set(steps[slider.value]);
    onChange(steps[slider.value]);
  }
  function typed() {
    const value = parse(box.value.trim());
    if (value > 0) {
      reflect(value);
      onChange(value);
    } else {
      box.ariaInvalid = "true";
      problem.textContent = `Expected ${example}`;
    }
  }
  return { set, element: html("div", { class: "dial" }, field(label, box), slider, problem) };
}

function figures(plan, present) {
  const size = (value) => (value === null ? "no bound" : bytes(value));
  const kept = (value) => (value === null ? "for ever" : duration(value));
  const limit = (name) => ({ bytes: "size", time: "age" })[name] ?? "none";
  const compared = (label, format, name) => [
    label,
    sentence(format(plan[name])),
    `now: ${format(present[name])}`,
  ];
  return stats(
    compared("Records stay at least", kept, "retention_seconds"),
    compared("Limit reached first", limit, "limited_by"),
    compared("Disk at this traffic", size, "full_bytes"),
    compared("Disk at any traffic", size, "max_bytes"),
  );
}

function warnings(plan) {
  const { allotment_bytes: allotment, total_max_bytes: total } = plan;
  return [
    plan.limited_by === "bytes" &&
      plan.bytes_for_hours !== null &&
      notice(
        "warning",
        `The size limit comes first. Keeping ${duration(plan.budgeted_seconds)} takes ` +
          `${bytes(plan.bytes_for_hours)} a partition.`,
      ),
    allotment !== null &&
      total > allotment &&
      notice(
        "bad",
        `The topics could take ${bytes(total)}, and the allotment is ${bytes(allotment)}.`,
      ),
  ];
}

function curves(plan) {
  function curve(title, unit, name, colour, limitName, limit) {
    const values = plan.curve.map((point) => point[name]);
    // A limit far above the curve would flatten it.
    const isNear = limit !== null && limit <= 2 * Math.max(...values);
    const picture = lineChart({
      name: title,
      colour,
      values,
      xs: plan.curve.map((point) => point.seconds),
      xUnit: SECONDS,
      unit,

      limit: isNear ? { name: limitName, value: limit } : undefined,
    });
    return panel(title, { note: "By time since the topic was empty" }, picture);
  }
  return columns(
    curve("Size on disk", BYTES, "bytes", "teal", "bound", plan.max_bytes),
    curve(
      "Age of the oldest record",
      SECONDS,
      "oldest_seconds",
      "violet",
      "age limit",
      plan.budgeted_seconds,
    ),
  );
}

function trafficNote(traffic) {
  const notes = {
    measured: "Traffic starts at what was measured on the topic.",
    expected: "Traffic starts at what varve.yaml expects.",
  };
  return (
    notes[traffic] ??
    `There is no traffic to measure, so ${DIALS.rate.format(ASSUMED_RATE)} is assumed.`
  );
}

function explorer(route, present, pageSignal) {
  const start = {
    hours: present.budgeted_seconds === null ? NO_LIMIT : present.budgeted_seconds / 3600,
    bytes: present.retention_bytes ?? NO_LIMIT,
    partitions: present.partitions,
    rate: present.bytes_per_second,
  };
  // What is left alone is left to the server, which has it exactly.
  const unchanged = { rate: `${Math.ceil(start.rate)}/s`, points: POINTS };
  let parameters = unchanged;
  const feed = new Feed((signal) => get(route, parameters, signal), pageSignal);
  let timer;
  function change(changed) {
    parameters = changed;
    clearTimeout(timer);
    timer = setTimeout(() => feed.reload(), 120);
  }
  const dials = Object.entries(DIALS).map(([name, kind]) => {
    const spell = (value) => (value === NO_LIMIT ? -1 : name === "rate" ? `${value}/s` : value);
    const { set, element } = dial(kind, (value) => change({ ...parameters, [name]: spell(value) }));
    set(start[name]);
    return { element, reset: () => set(start[name]) };
  });
  function reset() {
    for (const each of dials) each.reset();
    change(unchanged);
  }
  return [
    panel(
      "What if",
      { note: "Try other limits. Nothing is changed.", actions: button("Reset", reset) },
      html(
        "div",
        { class: "dials" },
        dials.map((each) => each.element),
      ),
      footnote(trafficNote(present.traffic)),
    ),
    live(feed, (plan) => [figures(plan, present), curves(plan), warnings(plan)]),
  ];
}

export function whatIfView(topicRoute, pageSignal) {
  const route = `${topicRoute}/what-if`;
  async function loadPresent(signal) {
    const present = await get(route, { points: 2 }, signal);
    return present.bytes_per_second > 0
      ? present
      : get(route, { points: 2, rate: `${ASSUMED_RATE}/s` }, signal);
  }
  return live(new Feed(loadPresent, pageSignal), (present) => explorer(route, present, pageSignal));
}
