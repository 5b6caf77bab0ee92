// Drawing a zone. It changes nothing in the daemon: the result is text for the site's file.

import { byId, setClass, setText, svg } from "./dom.js";

const STEPS_PER_M = 20;
const GRIP_PX = 14;
const MAX_CORNERS = 256;

export class Editor {
  #view;
  #takenIds = new Set();
  #corners = [];
  #dragged = null;
  #open = false;

  constructor() {
    const scene = byId("scene");
    scene.addEventListener("pointerdown", (event) => this.#open && !event.button && this.#press(event));
    scene.addEventListener("pointermove", (event) => this.#drag(event));
    scene.addEventListener("lostpointercapture", () => (this.#dragged = null));
    byId("draw").addEventListener("click", () => this.#setOpen(!this.#open));
    byId("undo").addEventListener("click", () => this.#setCorners(this.#corners.slice(0, -1)));
    byId("restart").addEventListener("click", () => this.#setCorners([]));
    byId("zone-name").addEventListener("input", () => this.#render());
    byId("copy").addEventListener("click", copy);
    addEventListener("keydown", (event) => event.key === "Escape" && this.#setOpen(false));
  }

  setLayout(view, layout) {
    this.#view = view;
    this.#takenIds = new Set(layout.zones.map((zone) => zone.id));
    this.#render();
  }

  #setOpen(open) {
    this.#open = open;
    document.body.classList.toggle("drawing", open);
    byId("draw").setAttribute("aria-pressed", open);
    byId("editor").hidden = !open;
    this.#render();
  }

  #setCorners(corners) {
    this.#corners = corners;
    this.#render();
  }

  // Takes hold of the corner under the pointer, or of a new one.
  #press(event) {
    const spot = this.#spotOf(event);
    const near = this.#corners.findIndex(
      ([x, y]) => Math.hypot(x - spot[0], y - spot[1]) * this.#view.pxPerM < GRIP_PX,
    );
    if (near < 0 && this.#corners.length >= MAX_CORNERS) return;
    this.#dragged = near < 0 ? this.#corners.push(spot) - 1 : near;
    byId("scene").setPointerCapture(event.pointerId);
    this.#render();
  }

  #drag(event) {
    if (this.#dragged === null) return;
    this.#corners[this.#dragged] = this.#spotOf(event);
    this.#render();
  }

  #spotOf(event) {
    const { left, top } = byId("scene").getBoundingClientRect();
    const metres = this.#view.toMetres([event.clientX - left, event.clientY - top]);
    return metres.map((m) => Math.round(m * STEPS_PER_M) / STEPS_PER_M);
  }

  #render() {
    if (!this.#view) return;
    const corners = this.#open ? this.#corners : [];
    const crossed = corners.length >= 3 && !isSimple(corners);
    const ready = corners.length >= 3 && !crossed;
    const handles = corners.flatMap((corner) => {
      const [cx, cy] = this.#view.toPixels(corner);
      return [svg("circle", { cx, cy, r: 5 }), svg("circle", { cx, cy, r: GRIP_PX, class: "grip" })];
    });
    byId("draft").replaceChildren(svg("polygon", { points: this.#view.points(corners) }), ...handles);
    setClass(byId("draft"), crossed ? "crossed" : "");
    setClass(byId("hint"), crossed ? "mistake" : "");
    setText(byId("hint"), hint(ready, crossed));
    setText(byId("copy"), "Copy TOML");
    byId("toml").value = ready ? toml(byId("zone-name").value, corners, this.#takenIds) : "";
    byId("copy").disabled = !ready;
    byId("undo").disabled = byId("restart").disabled = !corners.length;
  }
}

function hint(ready, crossed) {
  if (crossed) return "Its edges cross or enclose nothing. Drag a corner, or undo.";
  if (ready) return "Drag a corner to adjust it. Then paste this at the end of the site's file, and reload dfl.";
  return "Click or tap the corners on the map, in order around the zone.";
}

async function copy() {
  try {
    await navigator.clipboard.writeText(byId("toml").value);
  } catch {
    byId("toml").select(); // a page that came over plain HTTP from another machine has no clipboard API
    if (!document.execCommand("copy")) return;
  }
  setText(byId("copy"), "Copied");
}

function toml(typed, corners, takenIds) {
  const name = typed.replace(/[\p{Cc}\p{Cs}]/gu, " ").trim(); // JSON's escapes are then also TOML's
  const words = name.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase().match(/[a-z0-9]+/g) ?? ["zone"];
  const stem = words.join("-").slice(0, 60);
  let id = stem;
  for (let number = 2; takenIds.has(id); number++) id = `${stem}-${number}`;
  const polygon = corners.map((corner) => `[${corner.join(", ")}]`).join(", ");
  return `[[zones]]\nid = "${id}"\n${name && `name = ${JSON.stringify(name)}\n`}polygon = [${polygon}]\n`;
}

// Whether no edge touches another, but at the corner that they share. Whole steps keep it exact.
function isSimple(corners) {
  const points = corners.map((corner) => corner.map((m) => Math.round(m * STEPS_PER_M)));
  const edges = points.map((point, index) => [point, points[(index + 1) % points.length]]);
  const side = ([a, b], p) => Math.sign((b[0] - a[0]) * (p[1] - a[1]) - (b[1] - a[1]) * (p[0] - a[0]));
  const holds = ([a, b], p) => !side([a, b], p) && p.every((v, axis) => (v - a[axis]) * (v - b[axis]) <= 0);
  const straddles = (edge, [p, q]) => side(edge, p) * side(edge, q) < 0;
  return edges.every(
    (edge) =>
      !points.some((point) => !edge.includes(point) && holds(edge, point)) &&
      !edges.some((other) => straddles(edge, other) && straddles(other, edge)),
  );
}
