// The grips on a shape's points. Each is a button, and so works by pointer and by keyboard.

import { html } from "../dom.js";
import { between, edges, toCentimetres } from "../geometry.js";
import { spotText } from "../words.js";
import { addPoint, insertPoint, movePoint, pointsOf, removePoint, SKETCH, snapped } from "./drawing.js";
import { KINDS } from "./shapes.js";
import { state, update } from "./state.js";
import { metres, spotOf } from "./viewport.js";

export const SNAP_PX = 10;
const DRAG_PX = 4; // a finger wavers
const LEAST_EDGE_PX = 80; // for a grip that adds a point
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };

let drag = null;

// Where an arrow key takes a point; undefined for any other key.
export function nudged(point, { key, shiftKey }) {
  return ARROWS[key] && toCentimetres(point.map((m, axis) => m + ARROWS[key][axis] * (shiftKey ? 0.5 : 0.05)));
}

const at = (view, point) => {
  const [left, top] = view.toPixels(point);
  return `left: ${left}px; top: ${top}px`;
};

// Only the shape in hand takes the Tab key; the others are chosen from the list.
export function handles(view, shape, inHand) {
  const { least, name } = KINDS[shape.kind];
  const whose = shape.index === SKETCH ? "New shape" : name(state.draft.now, shape.index);
  return shape.points.map(
    (point, corner) => html`
      <button class="handle ${shape.kind} ${inHand ? "in-hand" : ""}" .style=${at(view, point)}
        tabindex=${inHand ? 0 : -1} data-corner=${inHand ? corner : ""} aria-describedby="keys"
        aria-label="${whose}${least > 1 ? `, point ${corner + 1}` : ""}: ${spotText(point)}"
        @pointerdown=${(event) => press(event, shape)} @pointermove=${(event) => pull(event, shape, corner)}
        @pointercancel=${abandon} @click=${(event) => click(event, shape, point)}
        @keydown=${(event) => type(event, shape, corner)}></button>`,
  );
}

export function inserters(view, shape) {
  if (shape.kind === "ruler") return [];
  const isLong = ([a, b]) => Math.hypot(a[0] - b[0], a[1] - b[1]) * view.pxPerM > LEAST_EDGE_PX;
  return edges(shape.points, KINDS[shape.kind].closed).map(
    (edge, index) => html`
      <button class="inserter" .style=${at(view, between(...edge))} ?hidden=${!isLong(edge)}
        aria-label="Add a point after point ${index + 1}" @click=${() => insertPoint(shape, index)}></button>`,
  );
}

function press(event, { kind, index }) {
  if (event.button || !event.isPrimary) return;
  drag = { pointer: event.pointerId, from: [event.clientX, event.clientY], began: false, changed: false };
  event.target.setPointerCapture(event.pointerId);
  if (index !== SKETCH) update({ selected: { kind, index } });
}

function pull(event, shape, corner) {
  if (drag?.pointer !== event.pointerId || !event.buttons) return;
  drag.began ||= Math.hypot(event.clientX - drag.from[0], event.clientY - drag.from[1]) > DRAG_PX;
  if (!drag.began) return;
  const points = pointsOf(shape);
  const neighbours = [points.at(corner - 1), points[(corner + 1) % points.length]];
  const spot = snapped(shape.kind, spotOf(event), metres(SNAP_PX), neighbours, shape);
  drag.changed = movePoint(shape, corner, spot, drag.changed) || drag.changed;
}

// The browser has taken the gesture for a pinch.
function abandon() {
  if (drag?.changed) state.draft.undo();
  drag = null;
  update();
}

// A click on a sketch's first or last point ends it.
function click(event, shape, point) {
  const wasDrag = drag?.began && event.detail;
  drag = null;
  if (shape.index === SKETCH && !wasDrag) addPoint(point);
}

function type(event, shape, corner) {
  const spot = nudged(shape.points[corner], event);
  if (spot) {
    movePoint(shape, corner, spot, event.repeat);
    event.target.scrollIntoView({ block: "nearest", inline: "nearest" });
  } else if (event.key === "Delete" || event.key === "Backspace") {
    removePoint(shape, corner);
  } else {
    return;
  }
  event.preventDefault();
}
