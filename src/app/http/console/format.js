// Figures for people, in the command line's units. Times are in UTC, as in SQL.

export const UNKNOWN = "–";

const whole = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });
const rounded = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 3 });
const compact = new Intl.NumberFormat("en-US", {
  notation: "compact",
  maximumSignificantDigits: 3,
});

const orUnknown = (format) => (value) => (value == null ? UNKNOWN : format(value));

export const count = orUnknown(whole.format);
export const shortCount = orUnknown(compact.format);
export const figure = orUnknown((value) => (value >= 100 ? whole : rounded).format(value));
export const percent = (share) =>
  share > 0 && share < 0.001 ? "<0.1%" : `${Number((share * 100).toFixed(1))}%`;
export const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
export const sum = (items, name) => items.reduce((total, item) => total + (item[name] ?? 0), 0);

export const bytes = orUnknown((size) => {
  const units = ["B", "kB", "MB", "GB", "TB", "PB", "EB"];
  let unit = 0;
  while (size / 1000 ** unit >= 999.5 && unit < units.length - 1) unit++;
  return `${rounded.format(size / 1000 ** unit)} ${units[unit]}`;
});

/** "2GiB" or "1.5 MB" as a number; NaN if it is no size. */
export function parseBytes(text) {
  const match = /^(\d+(?:\.\d+)?)\s*(?:([kmgtp])(i?))?b?$/i.exec(text.trim());
  if (!match) return NaN;
  const power = match[2] ? "kmgtp".indexOf(match[2].toLowerCase()) + 1 : 0;
  return Math.round(match[1] * (match[3] ? 1024 : 1000) ** power);
}

/** In its two largest units: "1h 30m". */
export const duration = orUnknown((seconds) => {
  if (seconds > 0 && seconds < 1) return `${rounded.format(seconds * 1000)}ms`;
  if (seconds < 59.5) return `${Number(seconds.toFixed(1))}s`;
  const units = [
    [86400, "d"],
    [3600, "h"],
    [60, "m"],
    [1, "s"],
  ];
  const at = units.findIndex(([size]) => seconds >= size - 0.5);
  const [[large, largeName], [small, smallName]] = units.slice(at);
  const total = Math.round(seconds / small) * small;
  const rest = (total % large) / small;
  return `${count(Math.floor(total / large))}${largeName}${rest ? ` ${rest}${smallName}` : ""}`;
});

/** From the API's text, or milliseconds since the epoch. */
export const time = orUnknown((instant) => {
  const date = new Date(instant);
  return Number.isNaN(date.getTime())
    ? String(instant)
    : date.toISOString().slice(0, -5).replace("T", " ");
});

/** Spells out control characters, and those that reorder text, which would hide what is there. */
export function visible(text) {
  return String(text).replace(
    /(?![\n\t])[\p{Cc}\p{Bidi_Control}]/gu,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}

export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** Lays JSON out token by token, since parsing would round large numbers. Other text is kept. */
export function indentJson(text) {
  try {
    JSON.parse(text);
  } catch {
    return text;
  }
  let depth = 0;
  const newLine = () => `\n${"  ".repeat(Math.min(depth, 20))}`;
  return text.replace(/"[^"\\]*(?:\\.[^"\\]*)*"|\{\s*\}|\[\s*\]|[{}[\],:]|\s+/g, (token) => {
    if (token === "{" || token === "[") {
      depth++;
      return token + newLine();
    }
    if (token === "}" || token === "]") {
      depth--;
      return newLine() + token;
    }
    if (token === ",") return token + newLine();
    return token === ":" ? ": " : token.trim();
  });
}
