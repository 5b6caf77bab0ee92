// From metres, with y up, to the map's pixels and back.

const MARGIN_PX = { left: 44, right: 18, top: 18, bottom: 38 }; // for the axes' numbers and the nodes
const MIN_SPAN_M = 2;

// [[left, right], [bottom, top]] in metres: the nodes, and what is drawn near them.
export function extent(layout, planCorners = []) {
  const areas = [...layout.zones, ...layout.exclusions].flatMap((area) => area.polygon);
  const others = [...areas, ...(layout.boundary ?? []), ...planCorners];
  const ranges = ["x", "y"].map((axis) => range(layout.nodes.map((node) => node[axis])));
  const reach = Math.max(...ranges.map(([low, high]) => high - low)) / 2;
  return ranges.map(([first, last], axis) => {
    const [least, most] = range(others.map((corner) => corner[axis]));
    const low = Math.max(first - reach, Math.min(first, least));
    const high = Math.min(last + reach, Math.max(last, most));
    const extra = Math.max(0, MIN_SPAN_M - (high - low)) / 2;
    return [low - extra, high + extra];
  });
}

export function range(values) {
  return values.reduce(([low, high], value) => [Math.min(low, value), Math.max(high, value)], [Infinity, -Infinity]);
}

export class View {
  constructor(extentM, width, height) {
    const [[left, right], [bottom, top]] = (this.extentM = extentM);
    const across = width - MARGIN_PX.left - MARGIN_PX.right;
    const down = height - MARGIN_PX.top - MARGIN_PX.bottom;
    Object.assign(this, { width, height });
    this.pxPerM = Math.max(1e-6, Math.min(across / (right - left), down / (top - bottom)));
    this.zeroX = MARGIN_PX.left + (across - (left + right) * this.pxPerM) / 2;
    this.zeroY = MARGIN_PX.top + (down + (bottom + top) * this.pxPerM) / 2;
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

  // Stretches an element over a rectangle, given by its lower left corner and size in metres.
  place(element, [x, y], width, height) {
    const [left, top] = this.toPixels([x, y + height]);
    const box = { left, top, width: width * this.pxPerM, height: height * this.pxPerM };
    for (const [name, px] of Object.entries(box)) element.style[name] = `${px}px`;
  }
}
