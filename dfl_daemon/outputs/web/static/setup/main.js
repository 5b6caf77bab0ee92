// The setup page: its steps, the bar that saves, and what it keeps asking the daemon.

import { ask, follow, pause } from "../daemon.js";
import { byId, html, nothing, render } from "../dom.js";
import { statusOf } from "../status.js";
import { board } from "./board.js";
import { dropSketch, finishSketch } from "./drawing.js";
import { button } from "./fields.js";
import { followPicture, isDirty, load, save } from "./file.js";
import { plainly } from "./findings.js";
import { drawWith, reasonOf, state, update } from "./state.js";
import { calibrate } from "./steps/calibrate.js";
import { connect } from "./steps/connect.js";
import { nodes } from "./steps/nodes.js";
import { plan } from "./steps/plan.js";
import { report } from "./steps/report.js";
import { teach } from "./steps/teach.js";
import { versions } from "./steps/versions.js";
import { walk } from "./steps/walk.js";
import { walls } from "./steps/walls.js";
import { zones } from "./steps/zones.js";
import { currentView, fit } from "./viewport.js";

// A step has a `name`, a `title`, `intro()` and `details()`, or else a whole `page()`. It may have `isDone()`
// and `enter()`, be `isLive`, be one that `saves`, and have what the board takes.
const COURSE = { plan, walls, zones, nodes, connect, calibrate, teach, walk };
const STEPS = { ...COURSE, report, versions };
const [POLL_MS, LIVE_POLL_MS] = [1500, 250];

const resizes = new ResizeObserver(() => requestAnimationFrame(() => update()));
let unreachable, observed;

function draw() {
  const { tone, label } = statusOf(state.frame, state);
  document.body.dataset.state = tone;
  render(label, byId("state"));
  followPicture();
  const view = currentView();
  render(page(), byId("app"));
  if (currentView() !== view) render(page(), byId("app")); // the board has changed its size
  if (byId("frame") === observed) return;
  resizes.disconnect();
  observed = byId("frame");
  if (observed) resizes.observe(observed);
}

function page() {
  if (!state.file) return html`<p class="card" role="status">${unreachable ? plainly(unreachable) : "Loading"}</p>`;
  const step = state.file.problem ? versions : STEPS[state.step];
  const heading = html`<h2 id="title" tabindex="-1">${step.title}</h2>`;
  if (step.page)
    return html`${navigation()}<section id="whole" class="card stack">${heading}${step.page()}</section>${bar()}`;
  return html`
    ${navigation()}
    <section id="intro" class="card stack">${heading}${step.intro()}</section>
    ${board(step)}
    <section id="details" class="card stack" aria-label="Details">${step.details()}</section>
    ${bar()}`;
}

function navigation() {
  if (state.file.problem) return nothing;
  const links = Object.entries({ ...COURSE, versions }).map(([id, step], index) => {
    const isDone = step.isDone?.(state.draft.now);
    const mark = html`<i class=${isDone ? "done" : ""}>${isDone ? "✓" : id in COURSE ? index + 1 : "↺"}</i>`;
    return html`<li><a href="#${id}" aria-current=${id === state.step ? "step" : nothing}>${mark}<span>${step.name}</span></a></li>`;
  });
  return html`<nav aria-label="Steps"><ol>${links}</ol></nav>`;
}

function bar() {
  const ids = Object.keys(COURSE);
  const next = state.step in COURSE && !state.file.problem && ids[ids.indexOf(state.step) + 1];
  const goOn = async () => {
    if (await save()) location.hash = next;
  };
  const { text, bad } = state.message ?? {};
  const note = state.busy ? `${state.busy}…` : text ? plainly(text) : isDirty() ? "Not saved yet." : "";
  return html`
    <div id="bar" class="buttons">
      <p id="message" class=${bad && !state.busy ? "mistake" : "muted"} role="status">${note}</p>
      ${STEPS[state.step].saves || isDirty() ? button("Save", () => save({ always: true })) : nothing}
      ${next ? button(`Next: ${COURSE[next].name}`, goOn, { primary: true }) : nothing}
    </div>`;
}

function enterStep(focus) {
  const id = location.hash.slice(1);
  finishSketch();
  fit();
  Object.assign(state, { step: Object.hasOwn(STEPS, id) ? id : "plan", tool: null, selected: null, cursor: null });
  if (state.message?.bad) state.message = null;
  if (state.draft) STEPS[state.step].enter?.();
  update({}, focus);
  if (focus) scrollTo(0, 0);
}

function shortcut(event) {
  const isTyping = event.target.matches("input");
  const key = `${event.ctrlKey || event.metaKey ? "Ctrl+" : ""}${event.shiftKey ? "Shift+" : ""}${event.key?.toLowerCase()}`;
  const actions = {
    "Ctrl+s": save,
    "Ctrl+z": !isTyping && (() => state.draft.undo()),
    "Ctrl+Shift+z": !isTyping && (() => state.draft.redo()),
    escape: dropSketch,
  };
  if (!(state.draft && Object.hasOwn(actions, key) && actions[key])) return;
  event.preventDefault();
  actions[key]();
  update();
}

// Jobs and walk tests run in the daemon, and the file may be edited by hand or in another browser.
async function poll() {
  for (;;) {
    try {
      const progress = await ask("progress");
      const isFirst = !state.draft;
      if (progress.revision !== state.file?.revision && !state.busy) await load();
      state.progress = progress;
      if (isFirst) enterStep();
    } catch (error) {
      unreachable = reasonOf(error);
    }
    update();
    do await pause(STEPS[state.step].isLive ? LIVE_POLL_MS : POLL_MS);
    while (document.hidden);
  }
}

drawWith(draw);
enterStep();
addEventListener("hashchange", () => enterStep("#title"));
addEventListener("keydown", shortcut);
addEventListener("beforeunload", (event) => isDirty() && event.preventDefault());
poll();
follow({
  onLayout: (layout) => Object.assign(state, { layout, frame: null }),
  onFrame: (frame) => update({ frame, notSetUp: false }),
  onLost: (notSetUp) => update({ frame: null, notSetUp }),
});
