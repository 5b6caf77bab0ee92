// The outer walls, the inner ones, and their doors.

import { html, nothing } from "../../dom.js";
import { sketchKind } from "../drawing.js";
import { numberField, numberForm, put } from "../fields.js";
import { reviewFindings } from "../findings.js";
import { edit, say, state } from "../state.js";
import { shapeEditor, shapeList, toolButton, toolHint, typedPoint } from "../tools.js";
import { fit } from "../viewport.js";

const KINDS = ["boundary", "wall", "door"];

export const walls = {
  name: "Walls",
  title: "Draw the walls and doors",
  saves: true,
  kinds: KINDS,
  marks: () => ["wall", "door"],
  isDone: (site) => site.site.boundary,

  enter() {
    if (!state.draft.now.site.boundary) state.tool = "boundary";
  },

  intro: () => html`
    <p>Walls keep a person in one room from lighting the next, and neighbours from counting at all.</p>
    <div class="buttons">
      ${toolButton("Draw outer walls", "boundary")} ${toolButton("Add a wall", "wall")} ${toolButton("Add a door", "door")}
    </div>
    ${toolHint("Add the inner walls and every door. To change one, click or tap it, and drag its points.")}`,

  details() {
    const { site, sketch } = state.draft.now;
    const offersBox = sketchKind() === "boundary" && !sketch && !site.boundary;
    return html`
      ${typedPoint()}
      ${offersBox ? html`<h3>Or take a rectangle</h3>${numberForm("box", ["Width (m)", "Depth (m)"], "Draw it", rectangle)}` : nothing}
      ${shapeList(KINDS)} ${shapeEditor(doorWidth)} ${reviewFindings()}`;
  },
};

function rectangle([width, depth]) {
  if (!(width > 0 && depth > 0)) return say("the width and the depth must be more than 0", true);
  state.tool = null;
  fit();
  edit(
    (site) =>
      put(site.site, "boundary", [
        [0, 0],
        [width, 0],
        [width, depth],
        [0, depth],
      ]),
    "#boundary-0",
  );
}

function doorWidth({ kind, index }) {
  if (kind !== "door") return nothing;
  const set = (m) => edit((site) => put(site.doors[index], "width_m", m));
  return numberField("Width (m)", state.draft.now.doors[index].width_m, set, { hint: "0.9", least: 0.3, most: 20 });
}
