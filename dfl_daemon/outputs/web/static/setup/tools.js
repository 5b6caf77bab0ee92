// The controls that go with the drawing board: tools, typed points, and the list of shapes.

import { html, nothing } from "../dom.js";
import { toCentimetres } from "../geometry.js";
import { counted } from "../words.js";
import * as drawing from "./drawing.js";
import { button, numberField, numberForm } from "./fields.js";
import { isCrossed, KINDS, shapesOf } from "./shapes.js";
import { state } from "./state.js";

const HINTS = {
  boundary: "Click or tap each outer corner in turn. End on the first one again.",
  wall: "Click or tap where the wall begins, and where it bends or ends.",
  door: "Click or tap a wall where its door is. Include the front door.",
  zone: "Click or tap each corner in turn. End on the first one again.",
  exclusion: "Click or tap the corners round a fan, a curtain or the like. End on the first one again.",
  node: "Click or tap where each node hangs, in the order of their numbers.",
  route: "Click or tap each turn of the route, and then press Finish.",
  ruler: "Click or tap two points whose distance you know, such as the ends of a long wall.",
};

export function toolButton(text, kind) {
  const pressed = drawing.sketchKind() === kind;
  return button(text, () => drawing.chooseTool(pressed ? null : kind), { pressed });
}

// What to do with the tool in hand; or else `idle`.
export function toolHint(idle) {
  const kind = drawing.sketchKind();
  return html`<p id="hint" class="hint" role="status">${kind ? HINTS[kind] : idle}</p>`;
}

export function typedPoint() {
  const kind = drawing.sketchKind();
  if (!kind) return nothing;
  const points = state.draft.now.sketch?.points ?? [];
  return html`
    <h3>Or type each point</h3>
    ${numberForm("typed-x", ["x (m)", "y (m)"], "Add point", (point) => drawing.addPoint(toCentimetres(point)))}
    <div class="buttons" ?hidden=${!points.length}>
      ${button("Cancel", drawing.dropSketch)}
      <span class="muted" role="status">${counted(points.length, "point")}</span>
    </div>`;
}

export function shapeList(kinds) {
  const [site, chosen] = [state.draft.now, drawing.selectedShape()];
  const chips = shapesOf(site, kinds).map(({ kind, index }) => {
    const pressed = kind === chosen?.kind && index === chosen.index;
    const toggle = () => drawing.select(pressed ? null : { kind, index });
    return button(KINDS[kind].name(site, index), toggle, { pressed, id: `${kind}-${index}` });
  });
  return chips.length
    ? html`<div class="buttons chips" role="group" aria-label="Choose one to change">${chips}</div>`
    : nothing;
}

// The selected shape's points as numbers. `more(shape)` gives the fields of its own kind.
export function shapeEditor(more = () => nothing) {
  const shape = drawing.selectedShape();
  if (!shape) return nothing;
  const name = KINDS[shape.kind].name(state.draft.now, shape.index);
  return html`
    <section class="stack editor" aria-label=${name}>
      <div class="buttons"><h3>${name}</h3><span class="gap"></span>${button("Delete", () => drawing.removeShape(shape))}</div>
      ${isCrossed(shape) ? html`<p class="mistake" role="alert">Its edges cross or enclose nothing. Move a point, or undo.</p>` : nothing}
      ${more(shape)}
      ${
        shape.points.length === 1
          ? pointRow(shape, 0)
          : html`<details><summary>Its points, in metres</summary>${shape.points.map((_, corner) => pointRow(shape, corner))}</details>`
      }
    </section>`;
}

function pointRow(shape, corner) {
  const [point, terse] = [shape.points[corner], shape.points.length > 1];
  const fields = ["x", "y"].map((name, axis) => {
    const move = (m) => drawing.movePoint(shape, corner, point.with(axis, m));
    return numberField(terse ? `Point ${corner + 1}, ${name}` : `${name} (m)`, point[axis], move, { terse });
  });
  const remove = button("Remove", () => drawing.removePoint(shape, corner), { label: `Remove point ${corner + 1}` });
  return html`<div class="row">${fields}${terse ? remove : nothing}</div>`;
}
