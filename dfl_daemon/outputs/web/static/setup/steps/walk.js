// The walk test, which the daemon runs and this page follows.

import { ask } from "../../daemon.js";
import { html, nothing } from "../../dom.js";
import { button } from "../fields.js";
import { save } from "../file.js";
import { attempt, state, update } from "../state.js";

const RESULTS = { untested: "Not tested", waiting: "Watching…", passed: "✓ Passed", failed: "✗ Failed" };

export const resultOf = ({ result }) => html`<span class="result ${result}">${RESULTS[result]}</span>`;

export const walk = {
  name: "Walk test",
  title: "Walk through it",
  isLive: true,
  marks: () => ["person", "occupied", "vacant", "unsure", "silent"],
  isDone: () => state.progress.walk && !state.progress.walk.running,

  intro() {
    const test = state.progress.walk;
    return html`
      <p>Be alone. Each zone is ticked off as dfl sees you in it. To time one, press its button as you step in.</p>
      <div class="buttons">
        ${button(test?.running ? "Finish, and see the report" : "Start the walk test", test?.running ? finish : start, { primary: true })}
        ${test && !test.running ? html`<a class="button" href="#report">The last report</a>` : nothing}
      </div>
      ${test?.running ? checklist(test) : nothing}`;
  },

  details: () => nothing,
};

function checklist(test) {
  const isOutside = test.outside.result === "waiting";
  return html`
    <ul id="walk-list" class="rows" aria-live="polite">
      ${test.zones.map(zoneRow)}
      <li>
        <span class="label">Outside the walls<small>${resultOf(test.outside)}</small></span>
        ${button(isOutside ? "Done outside" : "I am outside", () => step(isOutside ? "back" : "outside"))}
      </li>
    </ul>
    <p class="muted">Outside, walk along every wall that you can reach, about a metre from it. dfl should see no motion.</p>`;
}

const zoneRow = (zone) => html`
  <li>
    <span class="label">${zone.name}<small>${resultOf(zone)}${zone.timed ? ` in ${zone.delay_s.toFixed(1)} s` : ""}</small></span>
    ${button("Stepping in", () => step("into", zone.id), { label: `Stepping in: ${zone.name}` })}
  </li>`;

const step = (name, zone) =>
  attempt("One moment", async () => update({ progress: await ask("walk", { step: name, zone }) }));

async function start() {
  if (await save()) await step("start");
}

async function finish() {
  if (await step("finish")) location.hash = "report";
}
