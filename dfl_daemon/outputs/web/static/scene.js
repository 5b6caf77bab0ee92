// The shapes of a site, for every page: axes, areas, walls, doors, nodes and people.

import { personClass, svg } from "./dom.js";
import { between, distance, nearestOn, wallEdges } from "./geometry.js";
import { placeLabels } from "./labels.js";

const MIN_TICK_PX = 44;
const MIN_NODE_GAP_PX = 24;
const DIGIT_PX = 7;
const DOOR_M = 0.9;

// `site` has the boundary, walls, doors, zones, exclusions and nodes. What no frame changes is worked out once.
export class Scene {
  #view;
  #site;
  #areas;
  #axes;
  #walls;
  #crowded;

  constructor(view, site) {
    const ignored = site.exclusions.map((area) => ({ ...area, name: `${area.name ?? area.id} (ignored)` }));
    const areas = [...site.zones.map((zone) => ({ ...zone, name: zone.name ?? zone.id })), ...ignored];
    this.labels = placeLabels(view, areas, site.nodes);
    this.#view = view;
    this.#site = site;
    this.#areas = areas.map(({ name, polygon }) => ({ name, points: view.points(polygon) }));
    this.#axes = [...axes(view)];
    this.#walls = walls(view, site);
    this.#crowded = isCrowded(view, site.nodes);
  }

  // `states` has a word for each zone. Without a frame, nothing is known.
  draw(frame, states = frame?.zones.map(([state]) => state)) {
    const [view, site] = [this.#view, this.#site];
    const kind = (index) => (index < site.zones.length ? (states?.[index] ?? "unknown") : "exclusion");
    const fault = ({ id }) => (frame?.health.nodes_missing.includes(id) ? "silent" : (frame?.node_faults[id] ?? ""));
    return svg`
      <g class="axes">${this.#axes}</g>
      ${this.#areas.map(
        ({ name, points }, index) => svg`
        <polygon class="area ${kind(index)}" points=${points}><title>${name}</title></polygon>`,
      )}
      ${this.#walls}
      <g class=${this.#crowded ? "crowded" : ""}>${site.nodes.map((each) => node(view, each, fault(each)))}</g>
      ${this.labels.map(({ x, y, text }, index) => svg`<text class="name ${kind(index)}" x=${x} y=${y}>${text}</text>`)}
      ${frame?.targets.map((target) => person(view, target))}`;
  }
}

function* axes(view) {
  const least = MIN_TICK_PX / view.pxPerM;
  const step = [1, 2, 5, 10].map((n) => n * 10 ** Math.floor(Math.log10(least))).find((m) => m >= least);
  const stepM = Math.max(1, step);
  const [[left, right], [bottom, top]] = view.extentM;
  const [[x0, y0], [x1, y1]] = [view.toPixels([left, bottom]), view.toPixels([right, top])];
  for (let m = Math.ceil(left / stepM) * stepM; m <= right; m += stepM) {
    const [x] = view.toPixels([m, 0]);
    yield svg`<path d="M${x},${y0}V${y1}"/><text x=${x} y=${y0 + 24}>${m} m</text>`;
  }
  for (let m = Math.ceil(bottom / stepM) * stepM; m <= top; m += stepM) {
    const [, y] = view.toPixels([0, m]);
    yield svg`<path d="M${x0},${y}H${x1}"/><text class="y" x=${x0 - 14} y=${y}>${m} m</text>`;
  }
}

function walls(view, site) {
  const edges = wallEdges(site);
  const doors = site.doors.map(({ at, width_m = DOOR_M }) => {
    const { point, edge } = nearestOn(edges, at) ?? {
      point: at,
      edge: [
        [0, 0],
        [1, 0],
      ],
    };
    const along = point.map((m, axis) => m + edge[1][axis] - edge[0][axis]);
    const points = view.points(
      [-0.5, 0.5].map((side) => between(point, along, (side * width_m) / (distance(...edge) || 1))),
    );
    return svg`<polyline class="doorway" points=${points}/><polyline class="door" points=${points}/>`;
  });
  return svg`
    <polygon class="wall outer" points=${view.points(site.boundary ?? [])}/>
    ${site.walls.map((wall) => svg`<polyline class="wall" points=${view.points(wall.points)}/>`)}
    ${doors}`;
}

// Whether most nodes' numbers would touch another's.
function isCrowded(view, nodes) {
  const touch = (a, b) => a !== b && Math.hypot(a.x - b.x, a.y - b.y) * view.pxPerM < MIN_NODE_GAP_PX;
  return nodes.filter((a) => nodes.some((b) => touch(a, b))).length > nodes.length / 2;
}

function node(view, { id, x, y }, fault) {
  const width = Math.max(19, 6 + DIGIT_PX * `${id}`.length);
  return svg`
    <g class="node ${fault}" transform="translate(${view.toPixels([x, y]).join()})">
      <title>Node ${id} at (${x}, ${y}) m</title>
      <circle r="3"/><rect x=${-width / 2} y="-9.5" width=${width} height="19" rx="6"/><text>${id}</text>
    </g>`;
}

const person = (view, target) => svg`
  <g class="person ${personClass(target)}" transform="translate(${view.toPixels([target.x, target.y]).join()})">
    <circle class="radius" r=${target.radius * view.pxPerM}/>
    <circle class="body" r=${Math.max(12, 4 + 4 * `${target.id}`.length)}/><text>${target.id}</text>
  </g>`;
