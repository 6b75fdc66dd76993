import { keepToken } from "../api.js";
import { html } from "../dom.js";
import { field, form, submitButton } from "../widgets/controls.js";
import { failure, footnote } from "../widgets/messages.js";

export function signInPage(wasRefused, onToken) {
  const input = html("input", { type: "password", required: true, autocomplete: "off" });
  function submit() {
    keepToken(input.value.trim());
    onToken();
  }
  return form(
    { class: "stack" },
    submit,
    html("h1", {}, "Sign in"),
    wasRefused && failure({ message: "the server does not accept that token" }),
    field("Token", input),
    submitButton("Sign in"),
    footnote(
      "Use one of the tokens under ",
      html("code", {}, "security.http.tokens"),
      ". It is kept until this tab closes.",
    ),
  );
}
