// The map's shapes: axes, areas, nodes, and people with their trails.

import { byId, inColourOf, setClass, svg } from "./dom.js";
import { range } from "./view.js";

const TRAIL_S = 6;
const TRAIL_LAYERS = 5; // each is shorter than the last, so a trail fades with age
const MAX_TRAIL = 200;
const MIN_TICK_PX = 44;
const MIN_NODE_GAP_PX = 24;
const LETTER_PX = 7;

export class Scene {
  #view;
  #zones = [];
  #nodes = new Map();
  #people = new Map();
  #trails = new Map();

  setLayout(view, layout) {
    this.#view = view;
    this.#zones = layout.zones.map((zone) => area(view, zone.polygon, "unknown", zone.name));
    this.#nodes = new Map(layout.nodes.map((each) => [each.id, node(view, each)]));
    this.#people.clear();
    byId("people").replaceChildren();
    byId("axes").replaceChildren(...axes(view));
    byId("nodes").replaceChildren(...this.#nodes.values());
    setClass(byId("nodes"), isCrowded(view, layout.nodes) ? "crowded" : "");
    byId("areas").replaceChildren(
      ...(layout.boundary ? [area(view, layout.boundary, "boundary", "")] : []),
      ...layout.exclusions.map(({ polygon, name }) => area(view, polygon, "exclusion", `${name} (ignored)`)),
      ...this.#zones,
    );
  }

  // Without a frame, nothing is known.
  show(frame) {
    this.#zones.forEach((zone, index) => setClass(zone, `area ${frame?.zones[index][0] ?? "unknown"}`));
    for (const [id, element] of this.#nodes) {
      const fault = frame?.health.nodes_missing.includes(id) ? "silent" : frame?.node_faults[id];
      setClass(element, `node ${fault ?? ""}`);
    }
    const targets = frame?.targets ?? [];
    for (const id of this.#trails.keys()) {
      if (targets.some((target) => target.id === id)) continue;
      this.#people.get(id)?.remove();
      this.#people.delete(id);
      this.#trails.delete(id);
    }
    targets.forEach((target) => this.#move(target));
    byId("trails").replaceChildren(...targets.map((target) => this.#trail(target, frame.t)));
  }

  #move(target) {
    if (!this.#people.has(target.id)) this.#people.set(target.id, byId("people").appendChild(person(target)));
    const element = this.#people.get(target.id);
    const [x, y] = this.#view.toPixels([target.x, target.y]);
    element.style.transform = `translate(${x}px, ${y}px)`;
    element.firstChild.setAttribute("r", target.radius * this.#view.pxPerM);
  }

  #trail(target, t) {
    const before = (this.#trails.get(target.id) ?? []).filter((step) => step.t > t - TRAIL_S && step.t < t);
    const steps = [...before.slice(-MAX_TRAIL), { t, spot: [target.x, target.y] }];
    this.#trails.set(target.id, steps);
    const layers = Array.from({ length: TRAIL_LAYERS }, (_, layer) => {
      const recent = steps.filter((step) => step.t >= t - (TRAIL_S * (layer + 1)) / TRAIL_LAYERS);
      return svg("path", { d: rounded(recent.map((step) => this.#view.toPixels(step.spot))) });
    });
    return inColourOf(target, svg("g", {}, ...layers));
  }
}

// A path through the middle of each step, which bends where the steps meet.
function rounded(points) {
  const bends = points.slice(1).map(([x, y], i) => `Q${points[i]} ${(points[i][0] + x) / 2},${(points[i][1] + y) / 2}`);
  return `M${points[0]}${bends.join("")}L${points.at(-1)}`;
}

function* axes(view) {
  const least = MIN_TICK_PX / view.pxPerM;
  const step = [1, 2, 5, 10].map((n) => n * 10 ** Math.floor(Math.log10(least))).find((m) => m >= least);
  const stepM = Math.max(1, step);
  const [[left, right], [bottom, top]] = view.extentM;
  const [[x0, y0], [x1, y1]] = [view.toPixels([left, bottom]), view.toPixels([right, top])];
  for (let m = Math.ceil(left / stepM) * stepM; m <= right; m += stepM) {
    const [x] = view.toPixels([m, 0]);
    yield svg("path", { d: `M${x},${y0}V${y1}` });
    yield svg("text", { x, y: y0 + 24 }, `${m} m`);
  }
  for (let m = Math.ceil(bottom / stepM) * stepM; m <= top; m += stepM) {
    const [, y] = view.toPixels([0, m]);
    yield svg("path", { d: `M${x0},${y}H${x1}` });
    yield svg("text", { class: "y", x: x0 - 16, y }, `${m} m`);
  }
}

// The name goes in the upper left corner, where people seldom cover it, and is cut to fit.
function area(view, polygon, kind, name) {
  const corners = polygon.map((corner) => view.toPixels(corner));
  const [x, y] = corners.reduce((best, corner) => (corner[0] + corner[1] < best[0] + best[1] ? corner : best));
  const room = Math.floor((range(corners.map((corner) => corner[0]))[1] - x - 12) / LETTER_PX);
  const letters = [...name];
  const label = letters.length <= room ? name : room > 3 ? `${letters.slice(0, room - 1).join("")}…` : "";
  return svg(
    "g",
    { class: `area ${kind}` },
    svg("polygon", { points: view.points(polygon) }, svg("title", {}, name)),
    svg("text", { x: x + 8, y: y + 14 }, label),
  );
}

// Whether most nodes' numbers would touch another's.
function isCrowded(view, nodes) {
  const touch = (a, b) => a !== b && Math.hypot(a.x - b.x, a.y - b.y) * view.pxPerM < MIN_NODE_GAP_PX;
  return nodes.filter((a) => nodes.some((b) => touch(a, b))).length > nodes.length / 2;
}

function node(view, { id, x, y }) {
  const width = Math.max(19, 6 + LETTER_PX * `${id}`.length);
  return svg(
    "g",
    { class: "node", transform: `translate(${view.toPixels([x, y])})` },
    svg("title", {}, `Node ${id} at (${x}, ${y}) m`),
    svg("circle", { r: 3 }),
    svg("rect", { x: -width / 2, y: -9.5, width, height: 19, rx: 6 }),
    svg("text", {}, id),
  );
}

function person(target) {
  const body = svg("circle", { class: "body", r: Math.max(12, 4 + 4 * `${target.id}`.length) });
  const parts = [svg("circle", { class: "radius" }), body, svg("text", {}, target.id)];
  return inColourOf(target, svg("g", { class: "person" }, ...parts));
}
