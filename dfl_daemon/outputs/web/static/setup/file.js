// The site's file: reading it, saving the draft to it, and following what others do to it.

import { ask, download, EDITED_MEANWHILE, Refused } from "../daemon.js";
import { openPicture } from "../picture.js";
import { Draft } from "./draft.js";
import { finishSketch } from "./drawing.js";
import { attempt, say, state, update } from "./state.js";
import { fit } from "./viewport.js";

let shownPicture;

export const isDirty = () => Boolean(state.draft?.isDirty || state.password !== undefined);

export async function load() {
  const file = await ask("site");
  if (file.revision === state.file?.revision) return;
  const [draft, hadChanges] = [state.draft, isDirty()];
  const lost = file.tables && draft ? draft.rebase(file) : [];
  update({ file, draft: draft ?? (file.tables && new Draft(file)), selected: null });
  if (!hadChanges || !file.tables) return;
  const yours = lost.length ? `Your own changes to ${lost.join(" and ")} gave way to it` : "Yours are still here";
  say(`the site's file was changed elsewhere, and that change is kept. ${yours}. Look it over, and save`, true);
}

// True once the file holds the draft. With `always`, an edit by hand is put in force even if we have none.
export function save({ always = false } = {}) {
  document.activeElement.dispatchEvent(new Event("change")); // a field that is still being typed in
  finishSketch();
  if (!(isDirty() || always)) return true;
  const { draft, password } = state;
  const sent = draft.now;
  return write("Saving", "save", { changes: draft.changes, password }, (file) => {
    draft.savedAs(file, sent);
    state.password = undefined;
  });
}

export function restore(number) {
  return write("Restoring", "restore", { number }, (file) => {
    state.draft = new Draft(file);
  });
}

async function write(busy, request, body, adopt) {
  let isStale = false;
  const written = await attempt(busy, async () => {
    const file = await ask(request, { revision: state.file.revision, ...body }).catch((error) => {
      isStale = error.status === EDITED_MEANWHILE;
      throw error;
    });
    adopt(file);
    state.file = file;
    if (file.not_applied) throw new Refused(0, `it is saved, but not in force: ${file.not_applied}`);
    state.message = { text: "saved" };
  });
  if (isStale) await load();
  return written;
}

// Keeps `state.picture` that of the draft, through uploads, undo and restores.
export async function followPicture() {
  const file = state.draft?.now["web.floor_plan"].file;
  if (file === shownPicture) return;
  [shownPicture, state.picture] = [file, null];
  const blob = file && (await download(() => file === shownPicture, "setup/picture", { file }));
  const picture = blob && (await openPicture(blob));
  if (file !== shownPicture || !file) return;
  fit();
  update({ picture });
  if (!picture) say("the floor plan cannot be shown: choose another picture", true);
}
