// The site as it is being edited, with undo. Its tables are named as in the site's file.

const MAX_UNDO = 200;

const same = (one, other) => JSON.stringify(one) === JSON.stringify(other);

// `now` is never changed, only replaced. Beside the tables it holds what is drawn and never saved:
// the `sketch` under way, as {kind, points}, and the `route` to teach.
export class Draft {
  #saved;
  #undone = [];
  #done = [];

  constructor({ revision, tables }) {
    [this.revision, this.#saved] = [revision, tables];
    this.now = { ...tables, sketch: null, route: null };
  }

  // The tables that differ from the file's.
  get changes() {
    const names = Object.keys(this.#saved).filter((name) => !same(this.now[name], this.#saved[name]));
    return Object.fromEntries(names.map((name) => [name, this.now[name]]));
  }

  get isDirty() {
    return Object.keys(this.changes).length > 0;
  }

  get canUndo() {
    return this.#done.length > 0;
  }

  get canRedo() {
    return this.#undone.length > 0;
  }

  // `change` alters a copy. With `joined`, as in a drag, it is undone together with the change before it.
  edit(change, joined = false) {
    const next = structuredClone(this.now);
    change(next);
    if (same(next, this.now)) return false;
    if (!joined) this.#done = [...this.#done.slice(1 - MAX_UNDO), this.now];
    [this.now, this.#undone] = [next, []];
    return true;
  }

  undo() {
    if (!this.canUndo) return;
    this.#undone.push(this.now);
    this.now = this.#done.pop();
  }

  redo() {
    if (!this.canRedo) return;
    this.#done.push(this.now);
    this.now = this.#undone.pop();
  }

  // The file now holds `sent`, with the ids that it gave. What was edited while it was on its way stays.
  savedAs({ revision, tables }, sent) {
    const since = Object.entries(this.now).filter(([name, table]) => !(name in tables && same(table, sent[name])));
    [this.revision, this.#saved] = [revision, tables];
    this.now = { ...tables, ...Object.fromEntries(since) };
  }

  // Someone else has changed the file. Keeps our changes to the other tables, and names the tables that are lost.
  rebase({ revision, tables }) {
    const ours = Object.entries(this.changes);
    const kept = ours.filter(([name]) => same(tables[name], this.#saved[name]));
    [this.revision, this.#saved, this.#done, this.#undone] = [revision, tables, [], []];
    this.now = { ...this.now, ...tables, ...Object.fromEntries(kept) };
    return ours.filter(([name, table]) => !same(table, this.now[name])).map(([name]) => name);
  }
}
