// The drawing board: the site from above, with the shapes that the present step can edit.

import { byId, html, nothing, svg } from "../dom.js";
import { between, distance, edges } from "../geometry.js";
import { key } from "../key.js";
import { drawPicture } from "../picture.js";
import { Scene } from "../scene.js";
import { spotText } from "../words.js";
import { addPoint, finishIfWhole, SKETCH, select, selectedShape, shapeAt, sketchKind, snapped } from "./drawing.js";
import { button } from "./fields.js";
import { handles, inserters, nudged, SNAP_PX } from "./handles.js";
import { asLayout, isCrossed, KINDS, shapesOf } from "./shapes.js";
import { state, update } from "./state.js";
import { currentView, fit, metres, spotOf, zoomBy } from "./viewport.js";

const LEAST_LABELLED_PX = 50;

let shown = {}; // the scene, with what it was made from
let hover = null; // where a mouse would add a point

// `step` may have `kinds` to edit, `under(view)` and `over(view)` for its own marks, and `marks()` for the key.
export function board(step) {
  const view = currentView();
  const { draft } = state;
  const act = (change) => () => {
    change();
    update({ message: null });
  };
  const [undo, redo] = [act(() => draft.undo()), act(() => draft.redo())];
  const second = draft.now.sketch
    ? button("Finish", finishIfWhole, { primary: true })
    : button("Redo", redo, { off: !draft.canRedo });
  return html`
    <section id="board" class="card" aria-label="Drawing board">
      <div class="buttons">
        ${step.kinds ? [button("Undo", undo, { off: !draft.canUndo }), second] : nothing}
        <span class="gap"></span>
        ${button("−", () => zoomBy(-1), { label: "Zoom out" })}
        ${button("+", () => zoomBy(1), { label: "Zoom in" })}
        ${button("Fit", act(fit))}
      </div>
      <div id="frame" class=${sketchKind() ? "drawing" : ""} role="application" tabindex="0" aria-describedby="keys"
        aria-label="Plan of the site, in metres" @keydown=${type} @blur=${() => update()}>
        ${view ? sheet(view, step) : nothing}
      </div>
      <p id="cursor" class="unseen" aria-live="polite">${state.cursor ? spotText(state.cursor) : ""}</p>
      <p id="keys" class="muted" ?hidden=${!step.kinds}>
        Arrow keys move the cross or a point, and further with Shift. Enter adds a point, and Delete removes one.
      </p>
      ${step.marks ? key(step.marks()) : nothing}
    </section>`;
}

function sheet(view, step) {
  const site = state.draft.now;
  if (shown.site !== site || shown.view !== view) shown = { site, view, scene: new Scene(view, asLayout(site)) };
  const inHand = site.sketch ? { ...site.sketch, index: SKETCH } : selectedShape();
  const isInHand = ({ kind, index }) => kind === inHand?.kind && index === inHand.index;
  const isLine = (kind) => KINDS[kind].least > 1;
  const drawsLine = sketchKind() && isLine(sketchKind());
  const singles = drawsLine ? [] : shapesOf(site, step.kinds?.filter((kind) => !isLine(kind)) ?? []);
  const line = inHand && isLine(inHand.kind) ? inHand : null;
  return html`
    <div id="sheet" .style=${`width: ${view.width}px; height: ${view.height}px`}>
      ${drawPicture(view, state.picture, site["web.floor_plan"])}
      <svg class="scene" aria-hidden="true" @click=${(event) => click(event, step)}
        @pointermove=${follow} @pointerleave=${follow}>
        ${step.under?.(view)}
        ${shown.scene.draw(
          step.isLive ? state.frame : null,
          site.zones.map((zone) => zoneState(zone, step)),
        )}
        ${step.over?.(view)}
        ${line ? outline(view, line) : nothing}
        ${sketchKind() ? cross(view) : nothing}
      </svg>
      ${line && line.index !== SKETCH ? inserters(view, line) : nothing}
      ${line ? handles(view, line, true) : nothing}
      ${singles.map((shape) => handles(view, shape, isInHand(shape)))}
    </div>`;
}

function zoneState({ id }, step) {
  if (!step.isLive) return "drawn";
  return state.frame?.zones[state.layout.zones.findIndex((zone) => zone.id === id)]?.[0] ?? "unknown";
}

// The shape in hand, with the length of each edge.
function outline(view, shape) {
  const isSketch = shape.index === SKETCH;
  const points = isSketch && hover ? [...shape.points, hover] : shape.points;
  const sides = edges(points, KINDS[shape.kind].closed && !isSketch);
  const lengths = sides
    .filter((edge) => distance(...edge) * view.pxPerM > LEAST_LABELLED_PX && shape.kind !== "route")
    .map(([a, b]) => {
      const [x, y] = view.toPixels(between(a, b));
      const isUpright = Math.abs(a[0] - b[0]) < Math.abs(a[1] - b[1]);
      return svg`<text class="length" x=${x + 34 * isUpright} y=${y - 18 * !isUpright}>${distance(a, b).toFixed(2)} m</text>`;
    });
  return svg`
    <polyline class="outline ${!isSketch && isCrossed(shape) ? "crossed" : ""}"
      points=${view.points([points[0], ...sides.map(([, end]) => end)])}/>${lengths}`;
}

function cross(view) {
  const spot = hover ?? (document.activeElement === byId("frame") ? state.cursor : null);
  return spot && svg`<path class="cross" d="M${view.toPixels(spot).join()}m-10,0h20m-10,-10v20"/>`;
}

function aim(event) {
  const points = state.draft.now.sketch?.points ?? [];
  return snapped(sketchKind(), spotOf(event), metres(SNAP_PX), points.toReversed());
}

// Only a click adds a point, and a browser makes no click of a pinch or a swipe.
function click(event, step) {
  if (sketchKind()) addPoint(aim(event));
  else select(shapeAt(step.kinds ?? [], spotOf(event), metres(SNAP_PX)));
}

function follow(event) {
  const before = hover;
  hover = event.type === "pointermove" && event.pointerType === "mouse" && sketchKind() ? aim(event) : null;
  if (`${hover}` !== `${before}`) update();
}

function type(event) {
  if (event.target !== byId("frame") || !sketchKind()) return;
  const cursor = state.cursor ?? [0, 0];
  const moved = nudged(cursor, event);
  if (!(moved || event.key === "Enter" || event.key === " ")) return;
  event.preventDefault();
  hover = null;
  update({ cursor: moved ?? cursor });
  if (!moved) addPoint(cursor);
}
