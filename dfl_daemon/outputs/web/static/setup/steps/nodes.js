// How many nodes it takes, and where they hang.

import { ask } from "../../daemon.js";
import { html, nothing } from "../../dom.js";
import { counted } from "../../words.js";
import { COVERAGE_MARKS, coverageText, drawCoverage } from "../coverage.js";
import { chooseTool } from "../drawing.js";
import { button, numberField, put } from "../fields.js";
import { reviewFindings } from "../findings.js";
import { attempt, edit, state } from "../state.js";
import { shapeEditor, shapeList, toolButton, toolHint, typedPoint } from "../tools.js";

let count; // undefined for the fewest that will do

export const nodes = {
  name: "Nodes",
  title: "Place the nodes",
  saves: true,
  kinds: ["node"],
  marks: () => ["node", ...COVERAGE_MARKS],
  under: (view) => drawCoverage(view, state.review?.coverage),
  isDone: (site) => site.nodes.length > 1,

  intro() {
    const isBare = !state.draft.now.nodes.length;
    const setCount = (number) => {
      count = number;
    };
    return html`
      <p>Nodes are the small radios on the walls. dfl can say how many to buy, and where to hang them.</p>
      <div class="row">
        ${numberField("How many", count, setCount, { hint: "Fewest", least: 4, most: 128, whole: true })}
        ${button("Propose nodes", propose, { primary: isBare && !state.tool })}
      </div>
      <div class="buttons">${toolButton("Place by hand", "node")}</div>
      ${toolHint(isBare ? "" : "Hang each about 1 m above the floor. If one ends up elsewhere, drag it there.")}`;
  },

  details: () => html`${summary()} ${typedPoint()} ${shapeEditor(idField)} ${shapeList(["node"])} ${reviewFindings()}`,
};

function summary() {
  const { nodes: placed } = state.draft.now;
  const { coverage, error_m } = state.review ?? {};
  const staysCalibrated = !(state.frame?.calibration.taken && "nodes" in state.draft.changes);
  return html`
    <p id="node-summary" role="status">
      <strong>${counted(placed.length, "node")}</strong>${coverage ? `: ${coverageText(coverage)}.` : ""}
      ${coverage && error_m ? `Expect positions to be about ${error_m.toFixed(1)} m off.` : ""}
    </p>
    ${staysCalibrated ? nothing : html`<p class="warning">Once these nodes are saved, dfl senses nobody until you calibrate again.</p>`}`;
}

function idField({ index }) {
  const set = (id) =>
    edit((site) => {
      put(site.nodes[index], "id", id);
    });
  return numberField("Number on its label", state.draft.now.nodes[index].id, set, {
    least: 0,
    most: 65_535,
    whole: true,
  });
}

function propose() {
  chooseTool(null);
  return attempt("Planning", async () => {
    const proposal = await ask("nodes", { changes: state.draft.changes, count });
    state.draft.edit((site) => put(site, "nodes", proposal.nodes));
    const these = counted(proposal.nodes.length, "node");
    state.message = proposal.covered
      ? { text: `${these} cover every zone. Save to accept them` }
      : { text: `${these} are too few to cover every zone`, bad: true };
  });
}
