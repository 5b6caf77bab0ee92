// The gateway, the broker and the history, and what the doctor finds wrong with them.

import { ask, pause } from "../../daemon.js";
import { html, nothing } from "../../dom.js";
import { button, checkbox, numberField, put, textField } from "../fields.js";
import { isDirty, save } from "../file.js";
import { findingList } from "../findings.js";
import { edit, reasonOf, state, update } from "../state.js";

const FORMATS = {
  "esp32-ring": "ESP32 boards with dfl's firmware",
  tinyos: "Motes with TinyOS",
  bare: "Motes with unframed packets",
  multispin: "multi-Spin nodes",
};
const AGAIN_MS = 300;

let [ports, diagnosis, isWatching] = [[], null, false];

export const connect = {
  name: "Connect",
  title: "Connect the radios and the broker",
  saves: true,
  isLive: true,
  marks: () => ["node", "silent"],
  isDone: () => state.frame?.health.rounds_hz > 0 && !state.frame.health.problems.broker,
  enter: watch,
  intro: () => gateway(state.draft.now.source),

  details: () => html`
    ${broker(state.draft.now.mqtt)} ${history(state.draft.now.history)}
    <div class="buttons">${button("Save and check", check)}</div>
    <h3 id="checks" tabindex="-1">Checks</h3>
    <div id="diagnosis" aria-live="polite">${checks()}</div>`,
};

function gateway({ format = "esp32-ring", port }) {
  if (!Object.hasOwn(FORMATS, format)) return html`<p>A <code>${format}</code> source is set in the site's file.</p>`;
  const set = (key, value) => edit((site) => put(Object.assign(site.source, { format }), key, value));
  const found = ports.map(({ name, text }) => button(text, () => set("port", name), { pressed: name === port }));
  const options = Object.entries(FORMATS).map(
    ([value, text]) => html`<option value=${value} .selected=${value === format}>${text}</option>`,
  );
  return html`
    <p>The gateway is the radio that is plugged into the machine on which dfl runs.</p>
    <label class="field"><span>Kind of radios</span><select @change=${({ target }) => set("format", target.value)}>${options}</select></label>
    ${format === "esp32-ring" ? html`<p class="muted">New boards need their firmware first: run <code>dfl flash</code> there.</p>` : nothing}
    ${found.length ? html`<fieldset class="stack ports"><legend class="muted">Ports on that machine</legend>${found}</fieldset>` : nothing}
    ${textField("Gateway's port", port, (name) => set("port", name), { hint: found.length ? "Choose one above" : "None found: plug it in, or type it" })}`;
}

function broker({ host, port, username, tls }) {
  const set = (key) => (value) => edit((site) => put(site.mqtt, key, value || undefined));
  const hint = state.file.tables.mqtt.username ? "Unchanged" : undefined;
  return html`
    <h3>MQTT broker</h3>
    <p class="muted">Home Assistant finds dfl through it. With the Mosquitto add-on, the host is Home Assistant's own.</p>
    <div class="row">
      ${textField("Broker's host", host, set("host"), { hint: "localhost" })}
      ${numberField("Broker's port", port, set("port"), { hint: tls ? "8883" : "1883", least: 1, most: 65_535, whole: true })}
    </div>
    <div class="row">
      ${textField("User name", username, set("username"))}
      ${textField("Password", state.password, (password) => update({ password }), { type: "password", hint })}
    </div>
    ${checkbox("Use TLS", tls, set("tls"))}`;
}

// The table is null while there is no history.
function history(table) {
  const turn = (on) => edit((site) => put(site, "history", on ? { ...state.file.tables.history } : null));
  const keep = (days) => edit((site) => put(site.history, "keep_days", days));
  return html`
    <h3>History</h3>
    <p class="muted">It shows when someone was where, on the map's timeline. It stays on the machine on which dfl runs.</p>
    ${checkbox("Keep a history", table, turn)}
    ${table ? numberField("Erase it after (days)", table.keep_days, keep, { hint: "7", least: 1, most: 366 }) : nothing}`;
}

async function check() {
  if (await save({ always: true })) update({}, "#checks");
}

function checks() {
  if (state.notSetUp) return html`<p class="muted">These begin once the nodes and the gateway's port are saved.</p>`;
  if (isDirty()) return html`<p class="muted">Save to check these settings.</p>`;
  if (diagnosis?.revision !== state.file.revision) return html`<p class="muted">Listening…</p>`;
  if (diagnosis.findings.length) return findingList(diagnosis.findings);
  return html`<p class="well">Every node is heard, and the broker takes dfl's messages.</p>`;
}

// For as long as the step is open, so that a fix shows without a click.
async function watch() {
  if (isWatching) return;
  isWatching = true;
  while (state.step === "connect") {
    const { revision } = state.file;
    try {
      if (!document.hidden) ports = (await ask("ports")).ports;
      if (state.frame && !isDirty()) diagnosis = { revision, ...(await ask("doctor")) };
    } catch (error) {
      diagnosis = { revision, findings: [{ cause: reasonOf(error), fault: true }] };
    }
    update();
    await pause(AGAIN_MS);
  }
  [diagnosis, isWatching] = [null, false];
}
