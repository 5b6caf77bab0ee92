// What the map's marks and colours mean.

import { html } from "./dom.js";

const MEANINGS = {
  person: "Person, probably within the circle",
  glow: "Radio shadow",
  occupied: "Occupied zone",
  vacant: "Empty zone",
  unsure: "Zone not known",
  ignored: "Ignored area",
  wall: "Wall",
  door: "Door",
  node: "Node",
  silent: "Node not heard",
  changed: "Node moved or covered",
  link: "Live link",
  lost: "Lost link",
  good: "Well covered",
  weak: "Weakly covered",
  blind: "Blind",
};

export const key = (marks) => html`
  <ul class="key" aria-label="Key">${marks.map((mark) => html`<li><i class="key-${mark}"></i>${MEANINGS[mark]}</li>`)}</ul>`;

// Only the marks that this site can show.
export const marksOf = (site) => [
  ...(site.zones.length ? ["occupied", "vacant", "unsure"] : []),
  ...(site.exclusions.length ? ["ignored"] : []),
  ...(site.boundary || site.walls.length ? ["wall"] : []),
  ...(site.doors.length ? ["door"] : []),
];
