// A picture of the floor to draw on, and its scale.

import { Refused, uploadFloorPlan } from "../../daemon.js";
import { html, nothing, svg } from "../../dom.js";
import { distance } from "../../geometry.js";
import { openPicture } from "../../picture.js";
import { chooseTool, sketchKind } from "../drawing.js";
import { button, numberField, numberForm, put, textField } from "../fields.js";
import { attempt, edit, say, state, update } from "../state.js";
import { toolButton, toolHint, typedPoint } from "../tools.js";
import { fit } from "../viewport.js";

const TABLE = "web.floor_plan";
const MAX_MIB = 10;
const FIRST_WIDTH_M = 10;

export const plan = {
  name: "Floor plan",
  title: "Start from a floor plan",
  saves: true,
  kinds: ["ruler"],
  over: (view) => svg`<polyline class="route" points=${view.points(state.draft.now.ruler ?? [])}/>`,
  isDone: (site) => site[TABLE].file,

  intro() {
    const hasPlan = state.draft.now[TABLE].file;
    const isMeasured = state.draft.now.ruler && !sketchKind();
    const idle = hasPlan
      ? "If the grid does not match the real sizes, set the scale."
      : "No plan? Go on, and draw on the grid.";
    return html`
      <p>A photo, a scan or an estate agent's picture will do. You will trace the walls on it.</p>
      <div class="buttons">
        <label class="button ${hasPlan ? "" : "primary"}">
          Choose a picture<input class="unseen" type="file" accept=".png,.jpg,.jpeg,.webp,.svg" @change=${upload}>
        </label>
        ${hasPlan ? toolButton("Set the scale", "ruler") : nothing}
      </div>
      ${toolHint(isMeasured ? "How far apart are these two points in reality?" : idle)}
      ${isMeasured ? numberForm("ruler-0", ["Real distance (m)"], "Scale the plan", scale) : nothing}`;
  },

  details() {
    const site = state.draft.now;
    const rename = (name) => edit((next) => put(next.site, "name", name));
    return html`
      ${typedPoint()}
      ${textField("Name of this place", site.site.name, rename, { hint: "Home" })}
      ${site[TABLE].file ? placement(site[TABLE]) : nothing}`;
  },
};

function placement({ width_m, x = 0, y = 0 }) {
  const set = (key) => (m) => {
    fit();
    edit((site) => put(site[TABLE], key, m));
  };
  return html`
    <h3>The picture</h3>
    <div class="row">
      ${numberField("Width (m)", width_m, set("width_m"), { least: 0.1 })}
      ${numberField("Left (m)", x, set("x"))} ${numberField("Bottom (m)", y, set("y"))}
    </div>
    <div class="buttons">${button("Remove the picture", () => edit((site) => put(site, TABLE, {})))}</div>`;
}

async function upload({ target }) {
  const [file] = target.files;
  if (!file) return;
  const uploaded = await attempt("Uploading", async () => {
    if (file.size > MAX_MIB << 20) throw new Refused(0, `that picture is over the limit of ${MAX_MIB} MiB`);
    if (!(await openPicture(file)))
      throw new Refused(0, "that is no PNG, JPEG, WebP or SVG picture. Of a PDF, take a screenshot");
    const stored = await uploadFloorPlan(file);
    state.draft.edit((site) => put(site, TABLE, { width_m: FIRST_WIDTH_M, ...site[TABLE], ...stored }));
  });
  target.value = "";
  if (uploaded) chooseTool("ruler");
}

// On an empty site, the first point becomes the origin. On any other it stays where it is.
function scale([realM]) {
  const { ruler, site, nodes, zones } = state.draft.now;
  if (!(realM > 0 && distance(...ruler) > 0)) return say("the distance must be more than 0", true);
  const [ratio, [first]] = [realM / distance(...ruler), ruler];
  const anchor = site.boundary || nodes.length || zones.length ? first : [0, 0];
  const toMm = (m) => Math.round(m * 1000) / 1000;
  state.draft.edit((next) => {
    const { width_m, x = 0, y = 0 } = next[TABLE];
    const [left, bottom] = [x, y].map((m, axis) => toMm(anchor[axis] + (m - first[axis]) * ratio));
    Object.assign(next[TABLE], { width_m: toMm(width_m * ratio), x: left, y: bottom });
    delete next.ruler;
  });
  fit();
  update({ selected: null, cursor: null, message: { text: "the plan is to scale" } });
}
