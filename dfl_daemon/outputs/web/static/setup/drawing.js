// What the tools do to the draft, whether a pointer, a key or a typed number asks for it.

import { between, distance, edges, holds, nearestOn, toCentimetres, wallEdges } from "../geometry.js";
import { asLayout, KINDS, shapesOf } from "./shapes.js";
import { edit, say, state, update } from "./state.js";

const MAX_POINTS = 256;
const GRID_M = 0.05;
const DOOR_REACH_M = 1;
const TOUCHING_M = 0.01;

export const SKETCH = -1; // the index of the shape that is under way

export function pointsOf({ kind, index }, site = state.draft.now) {
  return index === SKETCH ? site.sketch?.points : KINDS[kind].all(site)[index];
}

// The selected shape with its points, if undo has not taken it away.
export function selectedShape() {
  const points = state.selected && pointsOf(state.selected);
  return points && { ...state.selected, points };
}

export function chooseTool(tool, focus = null) {
  finishSketch();
  update({ tool, selected: null, message: null }, focus);
}

export function select(shape) {
  finishSketch();
  update({ tool: null, selected: shape && { kind: shape.kind, index: shape.index } });
}

// The topmost shape at a spot: a line that passes near, or else the last drawn of the areas that hold it.
export function shapeAt(kinds, spot, reachM) {
  const shapes = shapesOf(state.draft.now, kinds).reverse();
  const isArea = ({ kind }) => Boolean(KINDS[kind].table);
  const isNear = ({ kind, points }) => nearestOn(edges(points, KINDS[kind].closed), spot)?.apart < reachM;
  return shapes.find((shape) => (isArea(shape) ? holds(shape.points, spot) : isNear(shape)));
}

// Where a pointer's spot is meant to be: on a corner, in line with `neighbours`, on a wall, or on the grid.
export function snapped(kind, spot, reachM, neighbours = [], moved = null) {
  if (kind === "ruler") return spot.map((m) => Math.round(m * 1000) / 1000);
  const onGrid = spot.map((m) => Math.round(m / GRID_M) * GRID_M);
  if (KINDS[kind].least === 1 || kind === "route") return toCentimetres(onGrid);
  const others = shapesOf(state.draft.now, ["boundary", "wall", "zone"]).filter(
    (shape) => shape.kind !== moved?.kind || shape.index !== moved.index,
  );
  const corners = others.flatMap((shape) => shape.points.map((point) => [point, point]));
  const corner = nearestOn(corners, spot);
  if (corner?.apart < reachM) return corner.point;
  const inLine = onGrid.map(
    (m, axis) => neighbours.find((near) => Math.abs(near[axis] - spot[axis]) < reachM)?.[axis] ?? m,
  );
  const wall = nearestOn(
    others.flatMap((shape) => edges(shape.points, KINDS[shape.kind].closed)),
    inLine,
  );
  return toCentimetres(wall?.apart < reachM ? wall.point : inLine);
}

export const sketchKind = () => state.draft.now.sketch?.kind ?? state.tool; // undo may bring a sketch back

// Adds a point with the tool in hand, and ends the shape where it is plainly whole.
export function addPoint(point) {
  const [kind, site] = [sketchKind(), state.draft.now];
  const before = site.sketch?.points ?? [];
  if (KINDS[kind].least === 1) return addSingle(kind, point);
  const isAt = (other) => other && distance(other, point) < TOUCHING_M;
  if (isAt(before.at(-1)) || (KINDS[kind].closed && isAt(before[0]))) return finishIfWhole();
  if (before.length >= MAX_POINTS) return say(`a shape has at most ${MAX_POINTS} points`, true);
  edit((next) => Object.assign(next, { sketch: { kind, points: [...before, point] } }));
  const endsOnWall = kind === "wall" && nearestOn(wallEdges(asLayout(site)), point)?.apart < TOUCHING_M;
  if (before.length && (endsOnWall || kind === "ruler")) finishIfWhole();
}

function addSingle(kind, point) {
  const spot = kind === "door" ? inWall(point, DOOR_REACH_M) : point;
  if (!spot) return say("a door has to be in a wall: choose a spot on one", true);
  edit((site) => KINDS[kind].add(site, [spot]));
}

function inWall(point, reachM) {
  const wall = nearestOn(wallEdges(asLayout(state.draft.now)), point);
  return wall?.apart < reachM ? toCentimetres(wall.point) : null;
}

export function finishIfWhole() {
  const { sketch } = state.draft.now;
  if (!sketch) return;
  const { kind, points } = sketch;
  if (points.length < KINDS[kind].least) return say(`it needs ${KINDS[kind].least} points at least`, true);
  finishSketch();
  if (kind === "wall") return update({ tool: kind }); // more walls are likely
  const index = KINDS[kind].all(state.draft.now).length - 1;
  update({ tool: null, selected: { kind, index } }, `#${kind}-${index}`);
}

// A sketch with enough points becomes a shape, and any other is dropped.
export function finishSketch() {
  const sketch = state.draft?.now.sketch;
  if (!sketch) return;
  state.draft.edit((site) => {
    if (sketch.points.length >= KINDS[sketch.kind].least) KINDS[sketch.kind].add(site, sketch.points);
    site.sketch = null;
  }, true);
}

export function dropSketch() {
  state.tool = null;
  edit((site) => Object.assign(site, { sketch: null }));
}

function setPoints(shape, points, joined = false) {
  return state.draft.edit((site) => {
    if (shape.index === SKETCH) site.sketch.points = points;
    else KINDS[shape.kind].set(site, shape.index, points);
  }, joined);
}

// Whether it moved. A door stays in a wall.
export function movePoint(shape, corner, point, joined = false) {
  const spot = shape.kind === "door" ? (inWall(point, Infinity) ?? point) : point;
  const moved = setPoints(shape, pointsOf(shape).with(corner, spot), joined);
  update({ message: null });
  return moved;
}

export function insertPoint(shape, after) {
  const points = pointsOf(shape);
  setPoints(
    shape,
    points.toSpliced(after + 1, 0, toCentimetres(between(points[after], points[(after + 1) % points.length]))),
  );
  update({}, `[data-corner="${after + 1}"]`);
}

// The last points of a shape go together with it.
export function removePoint(shape, corner) {
  const points = pointsOf(shape).toSpliced(corner, 1);
  if (shape.index === SKETCH && !points.length) return dropSketch();
  if (shape.index !== SKETCH && points.length < KINDS[shape.kind].least) return removeShape(shape);
  setPoints(shape, points);
  update({}, `[data-corner="${Math.max(0, corner - 1)}"]`);
}

export function removeShape({ kind, index }) {
  state.selected = null;
  edit((site) => KINDS[kind].remove(site, index), "#title");
}
