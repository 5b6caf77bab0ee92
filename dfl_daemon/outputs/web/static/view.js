// From metres, with y up, to the map's pixels and back.

import { bounds, range } from "./geometry.js";

const MARGIN_PX = { left: 44, right: 18, top: 18, bottom: 38 }; // for the axes' numbers and the nodes
const MIN_SPAN_M = 2;

// [[left, right], [bottom, top]] in metres: the nodes and the boundary, and what is drawn near them.
export function extent(layout, planCorners = []) {
  const areas = [...layout.zones, ...layout.exclusions].flatMap((area) => area.polygon);
  const others = [...areas, ...planCorners];
  const own = [...layout.nodes.map(({ x, y }) => [x, y]), ...(layout.boundary ?? [])];
  const ranges = bounds(own);
  const reach = Math.max(...ranges.map(([low, high]) => high - low)) / 2;
  return ranges.map(([first, last], axis) => {
    const [least, most] = range(others.map((corner) => corner[axis]));
    const low = Math.max(first - reach, Math.min(first, least));
    const high = Math.min(last + reach, Math.max(last, most));
    const extra = Math.max(0, MIN_SPAN_M - (high - low)) / 2;
    return [low - extra, high + extra];
  });
}

export class View {
  constructor(extentM, width, height) {
    const [[left, right], [bottom, top]] = extentM;
    const across = width - MARGIN_PX.left - MARGIN_PX.right;
    const down = height - MARGIN_PX.top - MARGIN_PX.bottom;
    Object.assign(this, { extentM, width, height });
    this.pxPerM = Math.max(1e-6, Math.min(across / (right - left), down / (top - bottom)));
    this.zeroX = MARGIN_PX.left + (across - (left + right) * this.pxPerM) / 2;
    this.zeroY = MARGIN_PX.top + (down + (bottom + top) * this.pxPerM) / 2;
  }

  // A view whose extent is all that fits, and so at least `extentM`.
  static filling(extentM, width, height) {
    const view = new View(extentM, width, height);
    const { left, right, top, bottom } = MARGIN_PX;
    const corners = [
      [left, top],
      [width - right, height - bottom],
    ].map((corner) => view.toMetres(corner));
    return new View(bounds(corners), width, height);
  }

  shows(point, insetPx) {
    const [x, y] = this.toPixels(point);
    return Math.min(x, y, this.width - x, this.height - y) >= insetPx;
  }

  toPixels([x, y]) {
    return [this.zeroX + x * this.pxPerM, this.zeroY - y * this.pxPerM];
  }

  toMetres([x, y]) {
    return [(x - this.zeroX) / this.pxPerM, (this.zeroY - y) / this.pxPerM];
  }

  points(corners) {
    return corners.map((corner) => this.toPixels(corner).map((px) => px.toFixed(1))).join(" ");
  }

  // The CSS that stretches an element from a lower left to an upper right corner.
  boxStyle(lowM, highM) {
    const [[left, bottom], [right, top]] = [this.toPixels(lowM), this.toPixels(highM)];
    return `left: ${left}px; top: ${top}px; width: ${right - left}px; height: ${bottom - top}px`;
  }
}
