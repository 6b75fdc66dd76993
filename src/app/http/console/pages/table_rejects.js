import { get } from "../api.js";
import { html } from "../dom.js";
import { Feed } from "../feed.js";
import { percent, sum, visible } from "../format.js";
import { button, pageButton } from "../widgets/controls.js";
import {
  column,
  countColumn,
  dataTable,
  meter,
  textColumn,
  timeColumn,
  userValue,
} from "../widgets/data.js";
import { empty, footnote } from "../widgets/messages.js";
import { live, panel } from "../widgets/panel.js";

const PAGE_SIZE = 50;

function reasonTable(reasons, choose) {
  if (reasons.length === 0) return empty("No rejects", "No record is waiting to be looked at.");
  const total = sum(reasons, "count");
  const columns = [
    column(
      "Reason",
      (row) => button(visible(row.reason), () => choose(row.reason), { class: "link" }),
      "text",
    ),
    countColumn("Rejects", "count"),
    column("Share", (row) => meter(percent(row.count / total), total, [[row.count, "gold"]])),
    timeColumn("Last", "last_time"),
  ];
  return dataTable("Rejects by reason", columns, reasons);
}

function rejectList({ rejects, truncated, reason, skip }, show) {
  const columns = [
    countColumn("Partition", "partition"),
    countColumn("Offset", "offset"),
    timeColumn("Time", "time"),
    textColumn("Reason", "reason"),
    column("Record", (reject) => userValue(reject, "data"), "code fill"),
  ];
  return [
    html(
      "div",
      { class: "actions" },
      pageButton("Newer", skip > 0, () => show(reason, skip - PAGE_SIZE)),
      pageButton("Older", truncated, () => show(reason, skip + PAGE_SIZE)),
      reason !== null && [
        button("All reasons", () => show(null, 0)),
        footnote(`Only: ${visible(reason)}`),
      ],
    ),
    rejects.length > 0 ? dataTable("Rejected records", columns, rejects) : empty("Nothing to show"),
  ];
}

export function rejectsView(route, follow, pageSignal) {
  let choice = { reason: null, skip: 0 };
  async function load(signal) {
    const asked = choice;
    return { ...asked, ...(await get(`${route}/rejects`, { ...asked, limit: PAGE_SIZE }, signal)) };
  }
  const rejects = new Feed(load, pageSignal);
  function show(reason, skip) {
    choice = { reason, skip };
    rejects.reload();
  }
  const reasons = follow((signal) => get(`${route}/reject-reasons`, {}, signal));
  return [
    panel(
      "Rejects by reason",
      { note: "Choose a reason to see its records" },
      live(reasons, (list) => reasonTable(list.reasons, (reason) => show(reason, 0))),
    ),
    panel(
      "Rejected records",
      { note: "Kept whole, so that varve rejects replay can try them again" },
      live(rejects, (list) => rejectList(list, show)),
    ),
  ];
}
