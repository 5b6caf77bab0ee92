// What calibrating and teaching share: a job that the daemon runs, and what it stored before.

import { ask } from "../daemon.js";
import { byId, html, nothing } from "../dom.js";
import { dateText } from "../words.js";
import { button } from "./fields.js";
import { save } from "./file.js";
import { plainly } from "./findings.js";
import { attempt, state, update } from "./state.js";

let [stored, storedFor] = [{}, null];

export const jobOf = (kind) => (state.progress.job?.kind === kind ? state.progress.job : null);

export const isRunning = (kind) => jobOf(kind)?.state === "running";

// One button starts and stops it, so that the keyboard's focus stays.
export function startButton(kind, text, body) {
  const start = async () => {
    if (await save()) await attempt("Starting", () => run(kind, body()));
    byId("intro").scrollIntoView(); // so that a phone shows the countdown and the map together
  };
  const stop = () => attempt("Stopping", () => run("call-off"));
  const running = isRunning(kind);
  return button(running ? "Stop" : text, running ? stop : start, { primary: !running });
}

async function run(request, body) {
  await ask(request, body);
  update({ progress: await ask("progress") });
}

export function outcome(kind, success) {
  const job = jobOf(kind);
  const lines = { failed: () => html`<p class="fault">${plainly(job.error)}</p>`, done: () => success(job) };
  return html`<div class="findings stack" role="status">${lines[job?.state]?.() ?? nothing}</div>`;
}

export const countdown = (seconds, text) => html`
  <div class="countdown"><strong role="timer">${Math.max(0, Math.ceil(seconds))}</strong><span role="status">${text}</span></div>`;

// `kind` is "baseline" or "model". `none` stands for there being none.
export function earlier(kind, title, none) {
  followStore();
  const rows = stored[kind] ?? [];
  if (rows.length < 2) return nothing;
  const rollBack = (number) =>
    attempt("Rolling back", async () => {
      await ask("roll-back", { kind, number });
      [storedFor, state.message] = [null, { text: "rolled back" }];
    });
  const row = ({ number, taken_unix_s, fits }) => {
    const name = taken_unix_s ? dateText(taken_unix_s) : none;
    const action = number && fits && button("Roll back", () => rollBack(number), { label: `Roll back to ${name}` });
    return html`<li><span class="label">${name}</span>${action || html`<span class="value">${fits ? "In use" : "For other nodes"}</span>`}</li>`;
  };
  return html`<h3>${title}</h3><ul class="rows">${rows.map(row)}</ul>`;
}

async function followStore() {
  const mark = [state.step, state.progress.job?.state, state.frame?.calibration.taken, state.layout?.id].join();
  if (mark === storedFor || !state.frame) return;
  storedFor = mark;
  stored = await ask("stored").catch(() => ({}));
  update();
}
