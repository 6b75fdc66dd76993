import { html } from "../dom.js";
import { button } from "./controls.js";

/** Asks before something that cannot be undone. Resolves to whether the user agreed. */
export function confirmFirst(title, content, verb) {
  const dialog = html(
    "dialog",
    { "aria-label": title },
    html("h2", {}, title),
    content,
    html(
      "div",
      { class: "actions" },
      button("Cancel", () => dialog.close(), { autofocus: true }),
      button(verb, () => dialog.close("agreed"), { class: "primary" }),
    ),
  );
  document.querySelector("main").append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => {
      dialog.remove();
      resolve(dialog.returnValue === "agreed");
    });
  });
}
