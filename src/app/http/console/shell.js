// What surrounds every page: the navigation, and which server this is.

import { html, svg } from "./dom.js";
import { themePicker } from "./theme.js";
import { button } from "./widgets/controls.js";

const SECTIONS = [
  ["", "Overview", "M2 8h3l2-5 2.5 10L11 8h3"],
  ["topics", "Topics", "M2 4h7m2.5 0H14M2 8h3m2.5 0H14M2 12h8.5m2.5 0h1"],
  ["tables", "Tables", "M2.5 3h11v10h-11zM2.5 6.5h11M6.5 6.5V13"],
  ["sql", "SQL", "M3 4l4 4-4 4M9 12h4"],
  ["vacuum", "Vacuum", "M2.5 4.5h11M6 4.5v-2h4v2M4 4.5l.5 9h7l.5-9"],
];

export function brand() {
  return html("div", { class: "brand" }, html("img", { src: "icon.svg", alt: "" }), "Varve");
}

function sectionLink([section, label, outline]) {
  const icon = svg("svg", { viewBox: "0 0 16 16", "aria-hidden": "true" });
  icon.append(svg("path", { d: outline }));
  return html("a", { href: `#/${section}`, "data-section": section }, icon, label);
}

function serverFacts(server) {
  const access = server.access === "read" ? "read-only" : "full access";
  const facts = [
    ["Project", server.project],
    ["Environment", server.environment],
    ["Token", server.token && `${server.token}, ${access}`],
    ["Version", server.version],
  ];
  return html(
    "dl",
    {},
    facts.map(
      ([name, value]) => value && html("div", {}, html("dt", {}, name), html("dd", {}, value)),
    ),
  );
}

export function shell(server, signOut) {
  const skip = () => document.querySelector("h1").focus();
  return [
    button("Skip to content", skip, { class: "skip" }),
    html(
      "header",
      { class: "sidebar" },
      brand(),
      html("nav", { "aria-label": "Sections" }, SECTIONS.map(sectionLink)),
      html(
        "div",
        { class: "server" },
        serverFacts(server),
        themePicker(),
        server.token !== null && button("Sign out", signOut),
      ),
    ),
    html("main"),
  ];
}
