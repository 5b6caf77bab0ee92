// Zones, which get sensors of their own, and the areas in which nobody counts.

import { ask } from "../../daemon.js";
import { html, nothing } from "../../dom.js";
import { counted } from "../../words.js";
import { chooseTool, select } from "../drawing.js";
import { button, numberField, put, textField } from "../fields.js";
import { reviewFindings } from "../findings.js";
import { freeName, KINDS, shapesOf } from "../shapes.js";
import { attempt, edit, state, update } from "../state.js";
import { shapeEditor, toolButton, toolHint, typedPoint } from "../tools.js";

const AREAS = ["zone", "exclusion"];
const WEEK_S = 604_800;

export const zones = {
  name: "Zones",
  title: "Name the zones",
  saves: true,
  kinds: AREAS,
  isDone: (site) => site.zones.length,

  intro: () => html`
    <p>Each zone gets its own occupancy, motion and count. It can be a room, or a bed or desk within one.</p>
    <div class="buttons">
      ${button("A zone for each room", addRooms, { primary: !state.draft.now.zones.length && !state.tool })}
      ${toolButton("Draw a zone", "zone")} ${toolButton("Ignore an area", "exclusion")}
    </div>
    ${toolHint("Name each zone before you save: the name gives its id in Home Assistant.")}`,

  details: () => html`
    ${typedPoint()} ${shapesOf(state.draft.now, AREAS).map(nameField)} ${shapeEditor(delays)} ${reviewFindings()}`,
};

function nameField({ kind, index }) {
  const { table, name } = KINDS[kind];
  const rename = (text) => edit((site) => put(site[table][index], "name", text));
  return textField(
    `Name of ${kind === "zone" ? "zone" : "ignored area"} ${index + 1}`,
    name(state.draft.now, index),
    rename,
    {
      id: `${kind}-${index}`,
      required: true,
      terse: kind === "zone",
      onFocus: () => state.draft.now.sketch || select({ kind, index }),
    },
  );
}

function delays({ kind, index }) {
  if (kind !== "zone") return nothing;
  const zone = state.draft.now.zones[index];
  const field = (label, key, hint) => {
    const set = (seconds) => edit((site) => put(site.zones[index], key, seconds));
    return numberField(label, zone[key], set, { hint, least: 0, most: WEEK_S });
  };
  return html`
    <div class="row">${field("On after (s)", "on_delay_s", "0")} ${field("Off after (s)", "off_delay_s", "10")}</div>
    ${zone.id ? html`<p class="muted">Its id is <code>${zone.id}</code>, whatever you rename it to.</p>` : nothing}`;
}

async function addRooms() {
  chooseTool(null);
  const first = state.draft.now.zones.length;
  const isAdded = await attempt("Finding the rooms", async () => {
    const { rooms } = await ask("rooms", { changes: state.draft.changes });
    const corners = (polygon) => `${polygon.map(String).sort()}`;
    const fresh = rooms.filter(
      (room) => !state.draft.now.zones.some((zone) => corners(zone.polygon) === corners(room)),
    );
    state.draft.edit((site) => {
      for (const polygon of fresh) site.zones.push({ name: freeName("Room", site.zones), polygon });
    });
    state.message = { text: fresh.length ? `found ${counted(fresh.length, "room")}` : "each room is a zone already" };
  });
  if (isAdded) update({}, `#zone-${first}`);
}
