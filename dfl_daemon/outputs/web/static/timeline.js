// The timeline under the map: pick a moment, play it back, and see where a day's time was spent.

import { pause } from "./daemon.js";
import { clockText, dayCard, dayText, duration, hourMarks, strip, stripKey } from "./day.js";
import { byId, html, render } from "./dom.js";
import { Day, dayStart, unknownFrame } from "./past.js";

const REFRESH_MS = 5000;
const FRAME_MS = 80;
const SPEEDS = [1, 10, 60];
const KEY_STEPS_S = { ArrowRight: 10, ArrowUp: 10, ArrowLeft: -10, ArrowDown: -10, PageUp: 1800, PageDown: -1800 };

const pad = (number) => `${number}`.padStart(2, "0");
const dateValue = (date) => `${date.getFullYear()}-${pad(date.getMonth() + 1)}-${pad(date.getDate())}`;
const timeValue = (date) => [date.getHours(), date.getMinutes(), date.getSeconds()].map(pad).join(":");

// `onChange` is called when `frame` or `heat` is new. While the map is live, `frame` is null.
export class Timeline {
  frame = null;
  heat = null;
  #onChange;
  #layout;
  #day;
  #wanted = null; // the moment to show, or null for the present
  #aheadMs = 0; // of the daemon's clock
  #speed = 1;
  #playing = false;
  #heatWanted = false;
  #stale = false;
  #loading = false;
  #trouble;

  constructor(onChange) {
    this.#onChange = onChange;
    setInterval(() => this.#refresh(), REFRESH_MS);
  }

  setLayout(layout, frame) {
    this.#layout = layout;
    this.#aheadMs = Date.parse(frame.time) - Date.now();
    this.#wanted = layout.history ? this.#wanted : null;
    this.frame = this.heat = this.#day = null;
    byId("timeline").hidden = byId("day-card").hidden = !layout.history;
    this.#load();
  }

  get #now() {
    return Math.round(Date.now() + this.#aheadMs);
  }

  get #moment() {
    return this.#wanted ?? this.#now;
  }

  #refresh() {
    if (document.hidden || !(this.#trouble || this.#day?.now < this.#day?.end)) return;
    this.#stale = true;
    this.#load();
  }

  // What lies past the present is the present.
  #seek(t) {
    this.#wanted = t !== null && t < this.#now ? Math.max(0, Math.round(t)) : null;
    if (this.#wanted === null) this.#playing = false;
    this.#load();
  }

  // One request at a time, and then straight on to the newest wish.
  async #load() {
    if (this.#loading || !this.#layout?.history) return;
    this.#loading = true;
    const wish = () => [this.#wanted, this.#layout.id].join();
    for (let served; served !== wish() && this.#layout.history; ) {
      served = wish();
      const [layout, t] = [this.#layout, this.#wanted];
      const found = await this.#fetch(layout, t).catch((error) => ({
        frame: t === null ? null : unknownFrame(t),
        trouble: error.status ? error.message : "dfl does not answer.",
      }));
      if (layout === this.#layout) this.#show(found);
    }
    this.#loading = false;
  }

  async #fetch(layout, t) {
    let day = this.#day;
    if (this.#stale || !day?.covers(t ?? day.start) || day.start !== dayStart(t ?? this.#now)) {
      this.#stale = false;
      day = await Day.around(t ?? this.#now);
      this.#aheadMs = day.now - Date.now();
    }
    return { day, frame: t === null ? null : await day.frameAt(t, layout.zones) };
  }

  #show({ day, frame, trouble }) {
    const before = this.#day;
    [this.#day, this.#trouble] = [day, trouble];
    if (day?.start !== before?.start) this.heat = null;
    this.#drawControls();
    if (day !== before) {
      this.#loadHeat();
      render(day ? [strip(day, null), hourMarks(day)] : null, byId("day-strip"));
      render(day ? dayCard(day, this.#layout.zones, (t) => this.#seek(t)) : null, byId("day-card"));
      byId("day-card").hidden = !day;
    }
    this.frame = frame && { ...frame, title: `${dayText(1000 * frame.t)}, ${clockText(1000 * frame.t)}` };
    this.#onChange();
  }

  // It follows the moment, so that a seek does not wait for it.
  async #loadHeat() {
    const day = this.#day;
    if (!this.#heatWanted || !day) return;
    const heat = await day.heat().catch(() => null);
    if (this.#heatWanted && day === this.#day) this.#setHeat(heat);
  }

  #setHeat(heat) {
    this.heat = heat;
    this.#drawControls();
    this.#onChange();
  }

  #drawControls() {
    const [day, heat, trouble] = [this.#day, this.heat, this.#trouble];
    const [t, live] = [this.#moment, this.#wanted === null];
    const start = dayStart(t);
    render(
      html`
      <div id="track">
        <div id="day-strip"></div>
        <input id="moment" type="range" aria-label="Moment" min="0" max=${(dayStart(t, 1) - start) / 1000 - 1}
          aria-valuetext=${live ? "Live" : clockText(t)} @keydown=${(event) => this.#step(event)}
          @input=${(event) => this.#seek(start + 1000 * event.target.valueAsNumber)}>
      </div>
      ${stripKey}
      <div class="buttons">
        <input id="day" type="date" aria-label="Day" required max=${dateValue(new Date(this.#now))}
          min=${dateValue(new Date(day?.first ?? 0))} @change=${() => this.#typed()}>
        <input id="time" type="time" aria-label="Time" required step="1" @change=${() => this.#typed()}>
        <button aria-label="Earlier arrival" @click=${() => this.#jump(-1)}>‹</button>
        <button aria-label="Later arrival" @click=${() => this.#jump(1)}>›</button>
        <button id="play" @click=${() => this.#play()}>${this.#playing ? "Pause" : "Play"}</button>
        <select aria-label="Speed" @change=${(event) => this.#setSpeed(event.target.value)}>
          ${SPEEDS.map((speed) => html`<option value=${speed}>${speed}×</option>`)}
        </select>
        <button id="heat" aria-pressed=${this.#heatWanted} @click=${() => this.#toggleHeat()}>Heat map</button>
        <button id="live" aria-pressed=${live} @click=${() => this.#seek(null)}>Live</button>
      </div>
      <p class=${trouble ? "mistake" : "muted"} role="status">${trouble ?? (heat ? heatText(heat) : "")}</p>`,
      byId("timeline"),
    );
    byId("moment").value = (t - start) / 1000;
    for (const [id, value] of Object.entries({ day: dateValue, time: timeValue })) {
      if (document.activeElement !== byId(id)) byId(id).value = value(new Date(t)); // or it would spoil the typing
    }
  }

  #typed() {
    const [day, time] = [byId("day"), byId("time")];
    this.#playing = false;
    if (day.validity.valid && time.value) this.#seek(new Date(`${day.value}T${time.value}`).getTime());
  }

  #step(event) {
    const stepS = KEY_STEPS_S[event.key];
    if (!stepS || event.altKey) return;
    event.preventDefault();
    this.#seek(this.#moment + 1000 * stepS * (event.shiftKey ? 6 : 1));
  }

  // Without a further arrival in this day, it goes on to the next day's edge.
  #jump(way) {
    const t = this.#moment;
    const starts = (this.#day?.spansOf(null) ?? []).filter((span) => span.state === "occupied").map((s) => s.start);
    const edge = way > 0 ? dayStart(t, 1) : Math.max(dayStart(t) - 1000, Math.min(t, this.#day?.first ?? t));
    const slackMs = this.#playing ? 2000 * this.#speed : 0; // or playing would bring it back to the same one
    this.#seek((way > 0 ? starts.find((each) => each > t) : starts.findLast((each) => each < t - slackMs)) ?? edge);
  }

  #setSpeed(speed) {
    this.#speed = Number(speed);
  }

  #toggleHeat() {
    this.#heatWanted = !this.#heatWanted;
    this.#setHeat(null);
    this.#loadHeat();
  }

  // From the present, it plays the last minute.
  async #play() {
    const run = !this.#playing && Symbol(); // tells this run from one that a second press has ended
    this.#playing = run;
    this.#seek(this.#wanted ?? this.#now - 60_000);
    for (let before = performance.now(); run && this.#playing === run; ) {
      await pause(FRAME_MS);
      const stepMs = Math.min(performance.now() - before, 1000);
      before = performance.now();
      if (this.#playing === run && !this.#loading) this.#seek(this.#wanted + stepMs * this.#speed);
    }
  }
}

function heatText({ peak_s }) {
  if (!peak_s) return "Nobody was located on this day.";
  return `The glow shows where people spent this day: ${duration(1000 * peak_s)} at the brightest spot.`;
}
