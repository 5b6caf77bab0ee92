// Which part of the site the drawing board shows. It holds still while one draws, and keeps every point in sight.

import { byId } from "../dom.js";
import { bounds } from "../geometry.js";
import { pictureCorners } from "../picture.js";
import { View } from "../view.js";
import { KINDS, shapesOf } from "./shapes.js";
import { state, update } from "./state.js";

const BLANK_M = [
  [-1, 11],
  [-1, 9],
];
const BORDER = 0.06; // round what is drawn, as a share of its size
const [ZOOM_STEP, MAX_ZOOM] = [1.5, 8];
const EDGE_PX = 14;

let [extentM, zoom, view, viewKey] = [null, 1, null, ""];

// The board is `zoom` times its frame's size, so that the browser's own scrolling pans it.
export function currentView() {
  const { clientWidth, clientHeight } = byId("frame") ?? {};
  if (!clientWidth) return null;
  const site = state.draft.now;
  const drawn = shapesOf(site, Object.keys(KINDS)).flatMap((shape) => shape.points);
  const points = [...drawn, ...(site.sketch?.points ?? []), ...(state.cursor ? [state.cursor] : [])];
  // Once the outer walls are traced, the picture's margins are only in the way.
  const isTraced = site.site.boundary && state.step !== "plan";
  const plan = isTraced ? [] : pictureCorners(state.picture, site["web.floor_plan"]);
  const viewOf = () => {
    const key = [extentM, zoom, clientWidth, clientHeight].join();
    if (key !== viewKey) [view, viewKey] = [View.filling(extentM, zoom * clientWidth, zoom * clientHeight), key];
    return view;
  };
  if (!extentM || !points.every((point) => viewOf().shows(point, EDGE_PX - 1))) {
    const isBare = !(plan.length || site.site.boundary || site.nodes.length > 2);
    extentM = bordered(
      bounds([...points, ...plan, ...(isBare ? [0, 1].map((end) => BLANK_M.map((m) => m[end])) : [])]),
    );
  }
  return viewOf();
}

function bordered(extent) {
  const border = Math.max(0.3, BORDER * Math.max(...extent.map(([low, high]) => high - low)));
  return extent.map(([low, high]) => [low - border, high + border]);
}

export function fit() {
  [extentM, zoom] = [null, 1];
}

// Beyond the whole drawing, zooming out shows more of the empty floor.
export function zoomBy(steps) {
  const frame = byId("frame");
  const [before, left, top] = [zoom, frame.scrollLeft, frame.scrollTop];
  if (steps < 0 && zoom === 1)
    extentM = extentM.map(([low, high]) => [low - (high - low) / 4, high + (high - low) / 4]);
  zoom = Math.min(MAX_ZOOM, Math.max(1, zoom * ZOOM_STEP ** steps));
  update();
  const centred = (start, size) => ((start + size / 2) * zoom) / before - size / 2;
  frame.scrollTo(centred(left, frame.clientWidth), centred(top, frame.clientHeight));
}

// A pointer beyond the frame counts as being at its edge, so nothing is dragged out of sight.
export function spotOf({ clientX, clientY }) {
  const [frame, sheet] = ["frame", "sheet"].map((id) => byId(id).getBoundingClientRect());
  const within = (px, low, high) => Math.min(high - 2 * EDGE_PX, Math.max(low + 2 * EDGE_PX, px));
  return view.toMetres([
    within(clientX, frame.left, frame.right) - sheet.left,
    within(clientY, frame.top, frame.bottom) - sheet.top,
  ]);
}

export const metres = (px) => px / view.pxPerM;
