// What the daemon's history says of a day and of a moment. Times are in milliseconds, and days are the browser's.

import { get } from "./daemon.js";

const TIMEOUT_MS = 15_000;
const BLOCK_MS = 600_000; // of spots, fetched at once
const GLIDE_MS = 1000; // a track's spots are at least this far apart in time

const query = (name, since, until) => get(`history/${name}?since=${since}&until=${until}`, TIMEOUT_MS);
const holds = ({ start, end }, t) => start <= t && t < (end ?? Infinity);

// A day has 23 or 25 hours when the clocks change.
export function dayStart(t, daysLater = 0) {
  const date = new Date(t);
  return new Date(date.getFullYear(), date.getMonth(), date.getDate() + daysLater).getTime();
}

// Shaped as a live frame. The history has no image, and nothing about links.
export const unknownFrame = (t) => ({
  t: t / 1000,
  state: ["unknown"],
  zones: [],
  targets: [],
  troubles: [],
  health: { nodes_missing: [] },
  node_faults: {},
});

export class Day {
  #blocks = new Map();

  static async around(t) {
    const [start, end] = [dayStart(t), dayStart(t, 1)];
    const day = Object.assign(new Day(), { start, end }, await query("day", start, end));
    day.byZone = new Map();
    for (const span of day.spans) {
      if (!day.byZone.has(span.zone)) day.byZone.set(span.zone, []);
      day.byZone.get(span.zone).push(span);
    }
    return day;
  }

  // The whole site is the zone null.
  spansOf(zone) {
    return this.byZone.get(zone) ?? [];
  }

  covers(t) {
    return this.start <= t && t < this.end && t <= this.now;
  }

  // The part of a span that lies in this day, and in the past.
  clipped({ start, end }) {
    const from = Math.max(start, this.start);
    return [from, Math.max(from, Math.min(end ?? Infinity, this.end, this.now))];
  }

  totalMs(zone, state) {
    const parts = this.spansOf(zone).filter((span) => span.state === state);
    return parts.map((span) => this.clipped(span)).reduce((sum, [from, to]) => sum + to - from, 0);
  }

  heat() {
    return query("heat", this.start, this.end);
  }

  async frameAt(t, zones) {
    const targets = targetsAt(await this.#block(Math.floor(t / BLOCK_MS)), t);
    const troubles = this.notes.filter((note) => ["problem", "tamper"].includes(note.kind) && holds(note, t));
    return {
      ...unknownFrame(t),
      state: [this.#state(null, t), targets.length],
      zones: zones.map((zone) => [this.#state(zone.id, t)]),
      targets,
      troubles: troubles.map((note) => note.text),
    };
  }

  #state(zone, t) {
    const spans = this.spansOf(zone).filter((span) => holds(span, t));
    const stay = spans.find((span) => span.state === "occupied");
    if (stay) return t > stay.seen + GLIDE_MS ? "held" : "present";
    return spans.length ? "unknown" : "empty";
  }

  async #block(number) {
    const since = number * BLOCK_MS;
    const block = this.#blocks.get(number) ?? (await query("spots", since, since + BLOCK_MS + GLIDE_MS));
    this.#blocks = new Map([[number, block]]);
    return block;
  }
}

// In the last moments at a spot, a person is on the way to the next.
function targetsAt(spots, t) {
  return spots
    .filter((spot) => holds(spot, t))
    .map((spot) => {
      const next = spots.find((other) => other.id === spot.id && other.start === spot.end);
      const glideMs = next && Math.min(2 * GLIDE_MS, spot.end - spot.start);
      const share = next ? 1 - (spot.end - t) / glideMs : -1;
      if (share < 0) return { ...spot, vx: 0, vy: 0 };
      const [dx, dy] = [next.x - spot.x, next.y - spot.y];
      const place = { x: spot.x + share * dx, y: spot.y + share * dy };
      return { ...spot, ...place, vx: (1000 * dx) / glideMs, vy: (1000 * dy) / glideMs };
    });
}
