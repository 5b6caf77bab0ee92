// The words around the map. Without a frame, nothing is known, and that never reads as "nobody".

import { byId, html, inColourOf, setClass, setText } from "./dom.js";

const ZONE_WORDS = { unknown: "Unknown", empty: "Empty", held: "Held", present: "Present", moving: "Moving" };
const NOT_KNOWN = "Where people are is unknown.";

export function setLayout(layout) {
  document.title = `${layout.name} · dfl`;
  setText(byId("name"), layout.name);
  byId("simulated").hidden = !layout.simulated;
  byId("zone-card").hidden = !layout.zones.length;
  byId("zone-list").replaceChildren(
    ...layout.zones.map((zone) => html("li", "", html("span", "label", zone.name), html("span", "value"))),
  );
}

// `silentS` is the time since sensing was last seen to be live, if ever.
export function show(frame, silentS, ownProblems) {
  showState(frame, silentS);
  showPeople(frame);
  showMesh(frame);
  [...byId("zone-list").children].forEach((row, index) => {
    const [state, count] = frame?.zones[index] ?? ["unknown"];
    setClass(row, state);
    setText(row.lastChild, count ? `${ZONE_WORDS[state]} · ${count}` : ZONE_WORDS[state]);
  });
  const { problems, tamper } = frame?.health ?? {};
  const lines = [...new Set([problems, tamper, ownProblems].flatMap((some) => Object.values(some ?? {})))];
  byId("problem-card").hidden = !lines.length;
  if (byId("problem-list").textContent !== lines.map(sentence).join("").replaceAll("`", "")) {
    byId("problem-list").replaceChildren(...lines.map((line) => html("li", "", ...withCommands(sentence(line)))));
  }
}

function showState(frame, silentS) {
  const [state, label, title, text] = describe(frame, silentS ? `\nLast live ${span(silentS)} ago.` : "");
  document.body.dataset.state = state;
  setText(byId("state"), label);
  byId("notice").hidden = !title;
  setText(byId("notice-title"), title ?? "");
  setText(byId("notice-text"), text ?? "");
}

function describe(frame, since) {
  if (!frame) return ["stale", "No connection", "Data is stale", `The daemon does not answer.\n${NOT_KNOWN}${since}`];
  const { sensing, problems } = frame.health;
  const phase = frame.calibration.state;
  if (phase === "waiting") return ["waiting", "Calibrating", "Leave the area", "A new baseline is about to be taken."];
  if (phase === "capturing") return ["waiting", "Calibrating", "Taking a baseline", "Keep the area empty."];
  if (sensing) return ["live", "Live"];
  if (problems.port || problems.no_data) {
    return ["stale", "No data", "Data is stale", `Nothing comes from the gateway.\n${NOT_KNOWN}${since}`];
  }
  if (phase === "none") return ["waiting", "No baseline", "A baseline is needed", "Empty the area, and run dfl calibrate."];
  if (Object.keys(problems).length) return ["stale", "Not sensing", "Not sensing", NOT_KNOWN + since];
  return ["waiting", "Starting", "Waiting for data", NOT_KNOWN];
}

function showPeople(frame) {
  const [state, count] = frame?.state ?? ["unknown"];
  const targets = frame?.targets ?? [];
  const who = !count ? "Someone" : count === 1 ? "1 person" : `${count} people`;
  const where = targets.length ? "" : "; position unknown";
  const [headline, detail] = {
    unknown: ["Unknown", frame ? "The data cannot tell." : "There is no data."],
    empty: ["Nobody", "The area is empty."],
    held: ["Nobody seen", "Occupancy is still held."],
    present: [who, `Present${where}`],
    moving: [who, `Moving${where}`],
  }[state];
  setText(byId("headline"), headline);
  setText(byId("detail"), detail);
  byId("person-list").replaceChildren(...targets.map(personRow));
}

function personRow(target) {
  const place = html("span", "label", `${target.x.toFixed(1)}, ${target.y.toFixed(1)} m`);
  const more = `± ${target.radius.toFixed(1)} m · ${Math.hypot(target.vx, target.vy).toFixed(1)} m/s`;
  return inColourOf(target, html("li", "", html("span", "badge", target.id), place, html("span", "value", more)));
}

function showMesh(frame) {
  const facts = frame ? meshFacts(frame) : {};
  for (const id of ["nodes-heard", "links-live", "rounds", "baseline"]) setText(byId(id), facts[id] ?? "–");
}

function meshFacts({ health, calibration, links }) {
  const [live, lost] = ["+", "x"].map((mark) => links.split(mark).length - 1);
  const heard = health.nodes_heard.length;
  return {
    "nodes-heard": `${heard} of ${heard + health.nodes_missing.length}`,
    "links-live": live + lost ? `${live} of ${live + lost}` : null,
    rounds: `${health.rounds_hz.toFixed(1)} /s`,
    baseline: calibration.age_s === null ? "None" : `${span(calibration.age_s)} old`,
  };
}

function span(seconds) {
  const units = [["days", 86_400], ["h", 3600], ["min", 60]];
  const [unit, length] = units.find(([, each]) => seconds >= 2 * each) ?? ["s", 1];
  return `${Math.round(seconds / length)} ${unit}`;
}

const withCommands = (text) => text.split("`").map((part, index) => (index % 2 ? html("code", "", part) : part));
const sentence = (text) => `${text[0].toUpperCase()}${text.slice(1)}.`;
