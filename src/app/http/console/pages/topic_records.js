import { get } from "../api.js";
import { html } from "../dom.js";
import { Feed } from "../feed.js";
import { count, plural } from "../format.js";
import { field, form, pageButton, select, submitButton, textInput } from "../widgets/controls.js";
import { column, countColumn, dataTable, timeColumn, userValue } from "../widgets/data.js";
import { empty, footnote } from "../widgets/messages.js";
import { live, panel } from "../widgets/panel.js";

const PAGE_SIZE = 50;
const KEY_ROOM = 36;

function headersCell({ headers }) {
  const line = (each) => html("div", {}, userValue(each, "key"), ": ", userValue(each, "value"));
  const summary = html("summary", {}, plural(headers.length, "header"));
  return headers.length > 0 && html("details", {}, summary, html("pre", {}, headers.map(line)));
}

function recordTable(records) {
  const columns = [
    countColumn("Partition", "partition"),
    countColumn("Offset", "offset"),
    timeColumn("Timestamp", "timestamp"),
    column("Key", (record) => userValue(record, "key", KEY_ROOM), "code brief"),
    records.some((record) => record.headers.length > 0) &&
      column("Headers", headersCell, "code brief"),
    column("Value", (record) => userValue(record, "value"), "code fill"),
  ];
  return records.length > 0
    ? dataTable("Records", columns.filter(Boolean), records)
    : empty("No records", "There are none from this point on.");
}

/** Offsets belong to a partition, so only one at a time can be paged through. */
function pager({ records, partitions }, goTo) {
  if (partitions.length !== 1) return footnote("Choose a partition to page through it.");
  const [{ start_offset: start, end_offset: end, next_offset: next }] = partitions;
  const first = records[0]?.offset ?? next;
  return html(
    "div",
    { class: "actions" },
    pageButton("Older", first > start, () => goTo(Math.max(start, first - PAGE_SIZE))),
    pageButton("Newer", next < end, () => goTo(next)),
    end > start && footnote(`The partition has offsets ${count(start)} to ${count(end - 1)}.`),
  );
}

export function recordsView(route, topic, pageSignal) {
  const numbers = topic.partitions.map((each) => [each.partition, each.partition]);
  const partition = select([["", "All"], ...numbers], "", () => feed.reload());
  const from = textInput({ placeholder: "earliest, an offset, a time, or 2h", size: 30 });
  function load(signal) {
    const parameters = { partition: partition.value, from: from.value.trim(), limit: PAGE_SIZE };
    return get(`${route}/records`, parameters, signal);
  }
  const feed = new Feed(load, pageSignal);
  function goTo(offset) {
    from.value = offset;
    feed.reload();
  }
  return panel(
    "Records",
    { note: "The last ones, unless you say where to start. Reading here moves no group." },
    form(
      { class: "toolbar" },
      () => feed.reload(),
      field("Partition", partition),
      field("From", from),
      submitButton("Show"),
    ),
    live(feed, (page) => [pager(page, goTo), recordTable(page.records)]),
  );
}
