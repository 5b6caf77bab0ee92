// All that the setup page knows, and the one way in which it is drawn again.

import { Refused } from "../daemon.js";

export const state = {
  file: null, // {revision, tables, problem, versions}
  draft: null,
  password: undefined, // the broker's, while it is typed and not saved
  picture: null, // the floor plan
  step: null,
  tool: null, // the kind of shape that a click adds to
  selected: null, // {kind, index}
  cursor: null, // where the keyboard adds a point
  review: null, // what dfl makes of the drawing
  layout: null,
  frame: null,
  notSetUp: false,
  progress: {}, // {job, walk}
  busy: null, // what is being waited for
  message: null, // {text, bad}
};

const LONGEST_CLICK_MS = 500;

let draw;
let held = null; // a timer, while a button is down

export function drawWith(drawPage) {
  draw = drawPage;
  // A press ends the typing in a field. If the page then shifted before the release, the click would be lost.
  const release = () => {
    clearTimeout(held);
    held = null;
    setTimeout(update);
  };
  const hold = ({ target }) => {
    if (!target.matches(".handle")) held = setTimeout(release, LONGEST_CLICK_MS);
  };
  addEventListener("mousedown", hold, true);
  addEventListener("mouseup", release, true);
}

// Focus goes to `focus`, a selector. If it was on something that is gone, it goes to the step's heading.
export function update(changes = {}, focus = null) {
  Object.assign(state, changes);
  if (held) return;
  const focused = document.activeElement;
  draw();
  const wanted = focus && document.querySelector(focus);
  if (wanted) wanted.focus();
  else if (!focused.isConnected) document.querySelector("#title")?.focus({ preventScroll: true });
  wanted?.select?.();
}

export function edit(change, focus = null) {
  state.draft.edit(change);
  update({ message: null }, focus);
}

export const say = (text, bad = false) => update({ message: { text, bad } });

export const reasonOf = (error) =>
  error instanceof Refused ? error.message : "dfl does not answer: check that it runs";

// Does one thing at a time with the daemon, and shows why if it fails. True if it did not.
export async function attempt(busy, work) {
  if (state.busy) return false;
  update({ busy, message: null });
  try {
    await work();
    return true;
  } catch (error) {
    if (!(error instanceof Refused)) console.warn(error);
    state.message = { text: reasonOf(error), bad: true };
    return false;
  } finally {
    update({ busy: null });
  }
}
