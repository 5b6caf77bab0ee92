// The daemon's messages speak of the site's file and the commands. Here they speak of this page.

import { ask } from "../daemon.js";
import { html } from "../dom.js";
import { sentence } from "../words.js";
import { reasonOf, state, update } from "./state.js";

const REVIEW_AFTER_MS = 250;
const nameOf = (table, number) => `"${state.draft?.now[table][number - 1]?.name ?? number}"`;
const WORDING = [
  [/\[\[(zones|exclusions)]] #(\d+)( polygon)?/g, (_all, table, number) => nameOf(table, number)],
  [/\[\[(wall|door|node)s]] #(\d+)/g, "$1 $2"],
  [/\[site] boundary/g, "the outer walls"],
  [/\[\[(walls|doors|nodes|zones)]]/g, "the $1"],
  [/\[source] (port|format)/g, "the gateway's $1"],
  [/\[mqtt] username and password_file/g, "the user name and the password"],
  [/\[mqtt] (host|port)/g, "the broker's $1"],
  [/use --force/g, 'tick "Calibrate anyway"'],
  [/run `dfl calibrate`/gi, "calibrate"],
  [/run `dfl doctor`/gi, "see the Connect step"],
];

export const plainly = (message) => sentence(WORDING.reduce((text, pair) => text.replace(...pair), message));

export const findingList = (findings) => html`
  <ul class="stack findings">
    ${findings.map(
      ({ cause, fix, fault }) => html`
      <li class=${fault ? "fault" : "warning"}><strong>${plainly(cause)}</strong> ${fix ? plainly(fix) : ""}</li>`,
    )}
  </ul>`;

let reviewed, timer;

// Keeps `state.review` that of the draft, a moment after each change.
export function followDraft() {
  const { draft } = state;
  if (reviewed === draft.now || draft.now.sketch) return;
  reviewed = draft.now;
  clearTimeout(timer);
  timer = setTimeout(async () => {
    const asked = draft.now;
    const refusal = (error) => ({ findings: [{ cause: reasonOf(error), fault: true }] });
    const review = await ask("review", { changes: draft.changes }).catch(refusal);
    if (asked === reviewed) update({ review });
  }, REVIEW_AFTER_MS);
}

export function reviewFindings() {
  followDraft();
  return html`<div aria-live="polite">${findingList(state.review?.findings ?? [])}</div>`;
}
