import { get, post } from "../api.js";
import { html } from "../dom.js";
import { Feed, OFTEN_MS } from "../feed.js";
import { bytes, duration, plural, sentence, UNKNOWN } from "../format.js";
import { confirmFirst } from "../widgets/confirm.js";
import { checkbox, field, jobButton, select } from "../widgets/controls.js";
import { bytesColumn, column, dataTable, textColumn, timeColumn } from "../widgets/data.js";
import { pageHeader } from "../widgets/headers.js";
import { badge, empty, failure, footnote, notice } from "../widgets/messages.js";
import { live, panel } from "../widgets/panel.js";

const MAX_FINDINGS = 1000;

const jobColumn = column("Vacuum", (row) => sentence(row.job.replace(/_vacuum$/, "")));
const outcomeColumn = column("Outcome", ({ outcome }) =>
  outcome ? badge(outcome, outcome === "ok" ? "good" : "bad") : UNKNOWN,
);

const tally = (result) => `${plural(result.count, "finding")}, ${bytes(result.bytes)}`;

// One that fails, as when it finds a part beyond repair, still says what it found.
function vacuum(parameters) {
  return post("/vacuum", parameters).catch((error) => {
    if (error.answer?.findings?.length > 0) return error.answer;
    throw error;
  });
}

function findings(result) {
  const isDamage = (kind) => kind === "missing" || kind === "incomplete";
  const columns = [
    column("Kind", ({ kind }) => badge(kind, isDamage(kind) ? "bad" : "plain")),
    textColumn("Path", "path", "code"),
    bytesColumn("Size", "bytes"),
    textColumn("Action", "action"),
  ];
  const shown = result.findings.slice(0, MAX_FINDINGS);
  const summary = result.count === 0 ? "nothing to do" : tally(result);
  return [
    result.error && failure(result.error),
    result.dry_run && notice("plain", `Dry run: ${summary}. Nothing was changed.`),
    !result.dry_run && !result.error && notice("good", `Done: ${summary}.`),
    shown.length > 0 && dataTable("Findings", columns, shown),
    shown.length < result.count && footnote(`The first ${plural(shown.length, "finding")}.`),
  ];
}

function runPanel(server, onRun) {
  const kind = select([
    ["", "All three"],
    ["partitions", "Partitions"],
    ["logs", "Logs"],
    ["rejects", "Rejects"],
  ]);
  const checksums = checkbox("Read every part's checksums");
  const outcome = html("div", { class: "stack", "aria-live": "polite" });
  const choice = () => ({ kind: kind.value, checksums: checksums.input.checked });
  const dryRun = (parameters) => vacuum({ ...parameters, dry_run: true });
  async function runForReal() {
    const parameters = choice();
    const plan = await dryRun(parameters);
    const warning = html(
      "p",
      {},
      `A dry run has ${tally(plan)}. What is deleted cannot be brought back.`,
    );
    // Giving up a part is left to the command line.
    const isAgreed =
      plan.count > 0 && !plan.error && (await confirmFirst("Run the vacuum?", warning, "Vacuum"));
    return findings(isAgreed ? await vacuum(parameters).finally(onRun) : plan);
  }
  return panel(
    "Run now",
    { note: "A dry run lists what would be deleted or repaired" },
    html(
      "div",
      { class: "toolbar" },
      field("Vacuum", kind),
      checksums.element,
      jobButton("Dry run", server, outcome, () => dryRun(choice()).then(findings), {
        class: "primary",
      }),
      jobButton("Run…", server, outcome, runForReal),
    ),
    server.access !== "full" &&
      footnote("This token is read-only, and a vacuum takes full access."),
    outcome,
  );
}

function schedules(status) {
  const columns = [
    jobColumn,
    textColumn(`Schedule (${status.timezone} time)`, "schedule", "code whole"),
    timeColumn("Next run", "next_run"),
    timeColumn("Last run", "last_run"),
    outcomeColumn,
  ];
  return dataTable("Schedules", columns, status.schedules);
}

function pastRuns({ runs }) {
  const took = (run) => duration((Date.parse(run.finished) - Date.parse(run.started)) / 1000);
  const columns = [
    timeColumn("Started", "started"),
    jobColumn,
    column("Took", took, "number"),
    outcomeColumn,
    textColumn("Result", "result"),
  ];
  return runs.length > 0
    ? dataTable("History", columns, runs)
    : empty("No vacuum has run yet", "Each runs on its schedule. Dry runs are not recorded.");
}

export function vacuumPage({ server, signal: pageSignal }) {
  const feed = (route) => new Feed((signal) => get(route, {}, signal), pageSignal, OFTEN_MS);
  const status = feed("/status");
  const runs = feed("/vacuum/runs");
  function reload() {
    status.reload();
    runs.reload();
  }
  return [
    pageHeader("Vacuum", {
      note: "Repairs parts, and deletes retired parts, old logs and old rejects",
    }),
    runPanel(server, reload),
    panel("Schedules", {}, live(status, schedules)),
    panel("History", {}, live(runs, pastRuns)),
  ];
}
