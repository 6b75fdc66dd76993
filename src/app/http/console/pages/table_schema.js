import { html } from "../dom.js";
import { visible } from "../format.js";
import { column, countColumn, dataTable, textColumn } from "../widgets/data.js";
import { empty } from "../widgets/messages.js";
import { columns, panel } from "../widgets/panel.js";

function attributeDetails({ name, type, ...details }) {
  return visible(
    Object.entries(details)
      .map(([key, value]) => `${key} ${value}`)
      .join(", "),
  );
}

/** Nothing, for no rows. */
function tablePanel(title, note, tableColumns, rows) {
  return rows.length > 0 && panel(title, { note }, dataTable(title, tableColumns, rows));
}

export function schemaView(table) {
  const name = textColumn("Name", "name", "code");
  const type = textColumn("Type", "type");
  const index = [name, type, column("From", attributeDetails, "text")];
  const rules = [textColumn("When", "when", "code"), textColumn("Reason", "reason")];
  const rescued = [textColumn("Field", "field", "code"), countColumn("Values", "count")];
  return columns(
    tablePanel("Columns", null, [name, type, countColumn("Field id", "field_id")], table.columns) ||
      panel("Columns", {}, empty("No columns yet", "They come from the first records.")),
    html(
      "div",
      { class: "stack" },
      tablePanel("Index", "What queries can skip by", index, table.index),
      tablePanel("Reject rules", null, rules, table.reject),
      tablePanel(
        "Rescued values",
        "They fit no column, and are kept in _rest",
        rescued,
        table.rescued,
      ),
    ),
  );
}
