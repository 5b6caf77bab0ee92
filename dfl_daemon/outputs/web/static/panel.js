// The cards beside the map.

import { html, nothing, personClass } from "./dom.js";
import { counted, sentence, span } from "./words.js";

export const ZONE_WORDS = {
  unknown: "Not known",
  empty: "Empty",
  held: "Just left",
  present: "Present",
  moving: "Moving",
};

// `dismiss(target)` is there if the site can be edited.
export function now(frame, dismiss) {
  const [state, count] = frame?.state ?? ["unknown"];
  const targets = frame?.targets ?? [];
  const who = count ? counted(count, "person", "people") : "Someone";
  const where = targets.length ? "" : "; position unknown";
  const [headline, detail] = {
    unknown: ["Unknown", frame ? "The data cannot tell." : "There is no data."],
    empty: ["Nobody", "The area is empty."],
    held: ["Just left", "It counts as occupied until its off delay ends."],
    present: [who, `Present${where}`],
    moving: [who, `Moving${where}`],
  }[state];
  return html`
    <h2 id="now" tabindex="-1">${frame?.title ?? "Now"}</h2>
    <p id="headline">${headline}</p>
    <p id="detail" class="muted">${detail}</p>
    <ul id="person-list" class="rows">${targets.map((target) => personRow(target, dismiss))}</ul>`;
}

const personRow = (target, dismiss) => html`
  <li class=${personClass(target)}>
    <span class="badge">${target.id}</span>
    <span class="label">
      ${target.x.toFixed(1)}, ${target.y.toFixed(1)} m
      <small>± ${target.radius.toFixed(1)} m · ${Math.hypot(target.vx, target.vy).toFixed(1)} m/s</small>
    </span>
    ${dismiss ? html`<button aria-label="Not a person: ${target.id}" @click=${() => dismiss(target)}>Not a person</button>` : nothing}
  </li>`;

export const attention = (messages) => html`
  <h2>Needs attention</h2>
  <ul id="problem-list" class="stack">${messages.map((message) => html`<li>${sentence(message)}</li>`)}</ul>`;

// `labels` are those on the map, where a letter may stand for a name.
export function zones(layout, frame, labels) {
  const rows = layout.zones.map((zone, index) => {
    const [state, count] = frame?.zones[index] ?? ["unknown"];
    const tag = labels?.[index].tag;
    return html`
      <li class=${state}>
        <span class="label">${tag ? `${tag}: ` : ""}${zone.name}</span>
        <span class="value">${ZONE_WORDS[state]}${count ? ` · ${count}` : ""}</span>
      </li>`;
  });
  return html`<h2>Zones</h2><ul id="zone-list" class="rows">${rows}</ul>`;
}

export function mesh(frame) {
  const facts = frame ? meshFacts(frame) : [];
  const terms = ["Nodes heard", "Links live", "Readings", "Calibrated"];
  return html`
    <h2>Radio mesh</h2>
    <dl class="facts">${terms.map((term, index) => html`<div><dt>${term}</dt><dd>${facts[index] ?? "–"}</dd></div>`)}</dl>`;
}

function meshFacts({ health, calibration, links }) {
  const [live, lost] = ["+", "x"].map((mark) => links.split(mark).length - 1);
  const heard = health.nodes_heard.length;
  return [
    `${heard} of ${heard + health.nodes_missing.length}`,
    live + lost ? `${live} of ${live + lost}` : null,
    `${health.rounds_hz.toFixed(1)} a second`,
    calibration.age_s === null ? "Never" : `${span(calibration.age_s)} ago`,
  ];
}
