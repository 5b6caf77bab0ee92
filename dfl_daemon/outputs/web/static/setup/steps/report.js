// The walk test's report, laid out for paper.

import { ask } from "../../daemon.js";
import { html, nothing } from "../../dom.js";
import { key } from "../../key.js";
import { Scene } from "../../scene.js";
import { extent, View } from "../../view.js";
import { counted, dateText, span } from "../../words.js";
import { COVERAGE_MARKS, coverageText, drawCoverage, percent } from "../coverage.js";
import { button } from "../fields.js";
import { findingList, plainly } from "../findings.js";
import { reasonOf, update } from "../state.js";
import { resultOf } from "./walk.js";

const [MAX_MAP_PX, MAP_HEIGHT_PX] = [640, 400];
const NODE_STATES = { sound: "Healthy", weak: "Weak", silent: "Not heard", changed: "Moved or covered" };

let shown = nothing;

export const report = {
  title: "Walk test report",
  page: () => shown,

  async enter() {
    shown = nothing;
    shown = await ask("report").then(sheet, (error) => html`<p>${plainly(reasonOf(error))}</p>`);
    update();
  },
};

function sheet(found) {
  const { site, coverage, zones, outside, nodes, problems } = found;
  const zoneRows = zones.map((zone) => [zone.name, resultOf(zone), delayText(zone), percent(zone.covered)]);
  const nodeRows = nodes.map((node) => [
    node.id,
    html`<span class="result ${node.state === "sound" ? "passed" : "failed"}">${NODE_STATES[node.state]}</span>`,
    percent(node.heard),
    `${node.live} of ${node.links}`,
  ]);
  return html`
    <div class="buttons">
      <p><strong>${site.name}</strong>, ${dateText(found.started_unix_s)}, for ${span(found.seconds)}${site.simulated ? " (simulated)" : ""}</p>
      <span class="gap"></span>${button("Print", () => print(), { primary: true })}
    </div>
    ${verdict(found)}
    <h3>Coverage</h3>
    <p id="coverage">From the links that were live during the test: ${coverageText(coverage)}.</p>
    ${map(found)}
    <h3>Zones</h3>
    ${zones.length ? table(["Zone", "Result", "Delay", "Well covered"], zoneRows) : html`<p>This site has none.</p>`}
    <p class="muted">
      A delay runs from the tester's stepping in to the zone's switching on. Where that was not timed, the figure
      runs from dfl's own first position in the zone, and so leaves out the time that dfl took to get there.
    </p>
    <h3>Outside the walls</h3>
    <p>${resultOf(outside)}${outside.walked_s ? `: motion for ${outside.motion_s.toFixed(1)} s of ${outside.walked_s.toFixed(0)} s` : ""}.</p>
    <h3>Nodes</h3>
    ${table(["Node", "Health", "Heard", "Live links"], nodeRows)}
    ${problems.length ? html`<h3>Problems during the test</h3>${findingList(problems.map((cause) => ({ cause })))}` : nothing}
    <p class="signature">Tested by</p>`;
}

function verdict({ zones, outside, nodes, problems }) {
  const trials = [...zones, outside];
  const count = (...results) => trials.filter(({ result }) => results.includes(result)).length;
  const unsound = nodes.filter((node) => node.state !== "sound").length;
  const faults = [
    count("failed") && `${counted(count("failed"), "check")} failed`,
    unsound && `${counted(unsound, "node needs", "nodes need")} attention`,
    problems.length && `dfl reported ${counted(problems.length, "problem")}`,
  ].filter(Boolean);
  const open = count("untested", "waiting");
  const [kind, text] = faults.length
    ? ["fault", `Not passed: ${faults.join("; ")}.`]
    : open
      ? ["warning", `Not complete: ${counted(open, "check was", "checks were")} not made.`]
      : ["well", "Passed: every zone switched on, nothing was seen from outside, and every node is healthy."];
  return html`<p id="verdict" class=${kind}>${text}</p>`;
}

function delayText({ delay_s, timed }) {
  if (delay_s === null) return "–";
  return timed ? `${delay_s.toFixed(1)} s` : `Not timed (${delay_s.toFixed(1)} s)`;
}

function map({ site, coverage, nodes }) {
  const size = [Math.min(MAX_MAP_PX, innerWidth), MAP_HEIGHT_PX];
  const view = new View(extent(site), ...size);
  const faults = Object.fromEntries(nodes.map(({ id, state }) => [id, state]));
  const frame = { health: { nodes_missing: [] }, node_faults: faults, targets: [] };
  return html`
    <svg class="scene printed" viewBox="0 0 ${size.join(" ")}" role="img" aria-label="Map of the coverage">
      ${drawCoverage(view, coverage)}${new Scene(view, site).draw(
        frame,
        site.zones.map(() => "drawn"),
      )}
    </svg>
    ${key([...COVERAGE_MARKS, "node", "silent", "changed"])}`;
}

const table = (heads, rows) => html`
  <table>
    <thead><tr>${heads.map((head) => html`<th scope="col">${head}</th>`)}</tr></thead>
    <tbody>${rows.map((row) => html`<tr>${row.map((cell) => html`<td>${cell}</td>`)}</tr>`)}</tbody>
  </table>`;
