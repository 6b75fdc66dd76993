// Starts the console, and starts it afresh whenever the token changes.

import { apiEvents, forgetToken, get, hasToken } from "./api.js";
import { html, setChildren } from "./dom.js";
import { signInPage } from "./pages/sign_in.js";
import { startRouter } from "./router.js";
import { brand, shell } from "./shell.js";
import { applyTheme } from "./theme.js";
import { failure, loading } from "./widgets/messages.js";

let session = new AbortController();

function endSession() {
  session.abort();
  session = new AbortController();
}

function showAlone(...content) {
  const card = html("div", { class: "panel" }, brand(), content);
  setChildren(document.body, html("main", { class: "alone" }, card));
  document.body.querySelector("input, button").focus();
}

function askForToken() {
  const wasRefused = hasToken();
  endSession();
  forgetToken();
  document.title = "Sign in · Varve";
  showAlone(signInPage(wasRefused, start));
}

function signOut() {
  sessionStorage.clear();
  askForToken();
}

async function start() {
  endSession();
  const { signal } = session;
  setChildren(document.body, loading());
  try {
    const server = await get("", {}, signal);
    setChildren(document.body, shell(server, signOut));
    startRouter(server, signal);
  } catch (error) {
    if (!signal.aborted) showAlone(failure(error, start));
  }
}

applyTheme();
apiEvents.addEventListener("unauthorized", askForToken);
start();
