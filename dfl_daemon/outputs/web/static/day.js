// A day of the history: its strips, the hours of each zone, and the list of what happened.

import { html, svg } from "./dom.js";
import { counted, sentence } from "./words.js";

const MAX_LISTED = 500;

export const clockText = new Intl.DateTimeFormat([], { timeStyle: "medium" }).format;
export const dayText = new Intl.DateTimeFormat([], { dateStyle: "medium" }).format;
const hourText = new Intl.DateTimeFormat([], { hour: "numeric" }).format;

export function duration(ms) {
  const minutes = Math.round(ms / 60_000);
  if (ms < 59_500) return `${Math.round(ms / 1000)} s`;
  return minutes < 60 ? `${minutes} min` : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

// Stays stand tall, and unknown time lies low, so that colour is not all that tells them apart.
export function strip(day, zone) {
  const seconds = (t) => (t - day.start) / 1000;
  const bars = (state, top) =>
    day
      .spansOf(zone)
      .filter((span) => span.state === state)
      .map((span) => day.clipped(span).map(seconds))
      .map(([from, to]) => `M${from},${top}H${to}V10H${from}Z`)
      .join("");
  return html`
    <svg class="strip" viewBox="0 0 ${seconds(day.end)} 10" preserveAspectRatio="none" aria-hidden="true">
      <rect width=${Math.max(0, seconds(Math.min(day.now, day.end)))} height="10"/>
      ${svg`<path class="not-known" d=${bars("unknown", 6)}/><path class="used" d=${bars("occupied", 0)}/>`}
    </svg>`;
}

export const stripKey = html`
  <ul class="key" aria-label="Key of the timeline">
    <li><i class="key-used"></i>Occupied</li>
    <li><i class="key-not-known"></i>Not known</li>
  </ul>`;

export function hourMarks(day) {
  const marks = [3, 6, 9, 12, 15, 18, 21].map((hour) => new Date(day.start).setHours(hour));
  const x = (t) => `${(100 * (t - day.start)) / (day.end - day.start)}%`;
  return html`
    <svg class="hours" aria-hidden="true">
      ${marks.map((t) => svg`<text x=${x(t)} y="11">${hourText(t)}</text>`)}
    </svg>`;
}

// The site's stays and unknown times, and the notes, in order.
export function happenings(day) {
  const words = ({ state, people }) => {
    if (state === "unknown") return "not known";
    return people ? `occupied by ${counted(people, "person", "people")}` : "occupied";
  };
  const spans = day.spansOf(null).map((span) => ({ ...span, kind: span.state, text: words(span) }));
  return [...spans, ...day.notes].sort((a, b) => a.start - b.start);
}

export function dayCard(day, zones, seek) {
  const areas = [{ id: null, name: "Whole site" }, ...zones];
  const listed = happenings(day);
  return html`
    <h2>Hours of use, ${dayText(day.start)}</h2>
    <ul id="use-list" class="rows">${areas.map((area) => useRow(day, area))}</ul>
    <details>
      <summary>What happened (${listed.length})</summary>
      <ol id="happenings" class="rows">${listed.slice(-MAX_LISTED).map((each) => happeningRow(day, each, seek))}</ol>
      ${listed.length > MAX_LISTED ? html`<p class="muted">These are the last ${MAX_LISTED}. <code>dfl history</code> has all.</p>` : ""}
    </details>`;
}

function useRow(day, { id, name }) {
  const unknownMs = day.totalMs(id, "unknown");
  return html`
    <li>
      <span class="label">${name}${unknownMs >= 500 ? html`<small>Not known for ${duration(unknownMs)}</small>` : ""}</span>
      <span class="value">${duration(day.totalMs(id, "occupied"))}</span>
      ${strip(day, id)}
    </li>`;
}

function happeningRow(day, { kind, start, end, text }, seek) {
  const time = (t) => {
    const label = day.start <= t && t < day.end ? clockText(t) : `${dayText(t)} ${clockText(t)}`;
    return html`<time datetime=${new Date(t).toISOString()}>${label}</time>`;
  };
  return html`
    <li data-kind=${kind}>
      <button @click=${() => seek(Math.max(start, day.start))}>${time(start)}</button>
      <span class="label">
        ${sentence(text).map((part) => (typeof part === "string" ? part.replace(/^Dfl/, "dfl") : part))}
        ${end === start ? "" : html`<small>${end ? html`Until ${time(end)}` : "Until now"}</small>`}
      </span>
    </li>`;
}
