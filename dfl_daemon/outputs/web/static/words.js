// Numbers and the daemon's messages, as the pages say them.

import { html } from "./dom.js";

export const counted = (count, one, many = `${one}s`) => `${count} ${count === 1 ? one : many}`;

export const spotText = ([x, y]) => `x ${x}, y ${y} m`;

export const dateText = (unixS) =>
  new Date(unixS * 1000).toLocaleString([], { dateStyle: "medium", timeStyle: "medium" });

export function span(seconds) {
  const units = [
    ["days", 86_400],
    ["h", 3600],
    ["min", 60],
  ];
  const [unit, length] = units.find(([, each]) => seconds >= 2 * each) ?? ["s", 1];
  return `${Math.round(seconds / length)} ${unit}`;
}

// A message starts in lower case, has no full stop, and puts commands in backticks.
export function sentence(message) {
  const text = message
    .trim()
    .replace(/^./, (first) => first.toUpperCase())
    .replace(/[^.]$/, "$&.");
  return text.split("`").map((part, index) => (index % 2 ? html`<code>${part}</code>` : part));
}
