// The earlier versions of the site's file.

import { html, nothing } from "../../dom.js";
import { dateText, sentence } from "../../words.js";
import { button } from "../fields.js";
import { isDirty, restore } from "../file.js";
import { state } from "../state.js";

export const versions = {
  name: "Versions",
  title: "Earlier versions",

  page() {
    const { problem, versions: kept } = state.file;
    return html`
      ${problem ? html`<p class="fault" role="alert">The site's file has a mistake. Correct it there, or restore a version. ${sentence(problem)}</p>` : nothing}
      <p>
        Each save keeps the version that it replaces, and so does restoring one.
        ${isDirty() ? html`<strong>Restoring drops the changes that you have not saved.</strong>` : nothing}
      </p>
      ${kept.length ? html`<ul id="version-list" class="rows">${kept.map(row)}</ul>` : html`<p class="muted">There are none yet.</p>`}`;
  },
};

function row({ number, until_unix_s, changed }) {
  const name = `Until ${dateText(until_unix_s)}`;
  return html`
    <li>
      <span class="label">${name}<small>${changed.length ? `Before a change to ${changed.join(", ")}` : ""}</small></span>
      ${button("Restore", () => restore(number), { label: `Restore version ${number}` })}
    </li>`;
}
