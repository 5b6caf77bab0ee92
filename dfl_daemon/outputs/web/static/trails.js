// Where each person has just been.

import { personClass, svg } from "./dom.js";
import { between } from "./geometry.js";

const TRAIL_S = 6;
const LAYERS = 5; // each is shorter than the last, so a trail fades with age
const MAX_STEPS = 200;

export class Trails {
  #steps = new Map();

  draw(view, frame) {
    const targets = frame?.targets ?? [];
    this.#steps = new Map(targets.map((target) => [target.id, this.#extended(target, frame.t)]));
    return targets.map((target) => {
      const layers = Array.from({ length: LAYERS }, (_, layer) => {
        const recent = this.#steps
          .get(target.id)
          .filter((step) => step.t >= frame.t - (TRAIL_S * (layer + 1)) / LAYERS);
        return svg`<path d=${rounded(recent.map((step) => view.toPixels(step.spot)))}/>`;
      });
      return svg`<g class=${personClass(target)}>${layers}</g>`;
    });
  }

  #extended(target, t) {
    const before = (this.#steps.get(target.id) ?? []).filter((step) => step.t > t - TRAIL_S && step.t < t);
    return [...before.slice(-MAX_STEPS), { t, spot: [target.x, target.y] }];
  }
}

// A path through the middle of each step, which bends where the steps meet.
function rounded(points) {
  const bends = points.slice(1).map((point, index) => `Q${points[index]} ${between(points[index], point)}`);
  return `M${points[0]}${bends.join("")}L${points.at(-1)}`;
}
