// Light or dark: the system's choice unless the user has made one.

import { select } from "./widgets/controls.js";

const THEME_KEY = "varve.theme";

export function applyTheme() {
  document.documentElement.dataset.theme = localStorage.getItem(THEME_KEY) ?? "system";
}

export function themePicker() {
  const themes = [
    ["system", "System theme"],
    ["light", "Light"],
    ["dark", "Dark"],
  ];
  const picker = select(themes, document.documentElement.dataset.theme, (theme) => {
    localStorage.setItem(THEME_KEY, theme);
    applyTheme();
  });
  picker.ariaLabel = "Theme";
  return picker;
}
