// Shows the page that the address names: #/SECTION[/NAME[/TAB]].

import { html, setChildren } from "./dom.js";
import { tableListPage, topicListPage } from "./pages/lists.js";
import { overviewPage } from "./pages/overview.js";
import { sqlPage } from "./pages/sql.js";
import { tablePage } from "./pages/table.js";
import { topicPage } from "./pages/topic.js";
import { vacuumPage } from "./pages/vacuum.js";
import { pageHeader } from "./widgets/headers.js";

// A page is given {server, name, tab, query, signal}; the signal ends when the page is left.
const PAGES = new Map([
  ["", overviewPage],
  ["topics", topicListPage],
  ["topics/*", topicPage],
  ["tables", tableListPage],
  ["tables/*", tablePage],
  ["sql", sqlPage],
  ["vacuum", vacuumPage],
]);

function missingPage() {
  return pageHeader("No such page", { note: html("a", { href: "#/" }, "Go to the overview") });
}

function parseAddress() {
  const [route, ...query] = location.hash.replace(/^#\/?/, "").split("?");
  try {
    const [section, name, tab] = route.split("/").map(decodeURIComponent);
    return { section, name, tab, query: new URLSearchParams(query.join("?")) };
  } catch {
    return { section: route };
  }
}

export function startRouter(server, sessionSignal) {
  const main = document.querySelector("main");
  let visit;
  function show() {
    visit?.abort();
    visit = new AbortController();
    const { section, ...place } = parseAddress();
    const page = PAGES.get(place.name ? `${section}/*` : section) ?? missingPage;
    const signal = AbortSignal.any([sessionSignal, visit.signal]);
    setChildren(main, page({ server, signal, ...place }));
    document.title = `${main.querySelector("h1").textContent} · Varve`;
    for (const link of document.querySelectorAll("[data-section]")) {
      link.ariaCurrent = link.dataset.section === section ? "page" : null;
    }
  }
  function navigate() {
    const wasOnTab = document.activeElement.closest(".tabs") !== null;
    show();
    scrollTo(0, 0);
    const tab = wasOnTab ? main.querySelector(".tabs [aria-current]") : null;
    (tab ?? main.querySelector("h1")).focus({ preventScroll: true });
  }
  addEventListener("hashchange", navigate, { signal: sessionSignal });
  show();
}
