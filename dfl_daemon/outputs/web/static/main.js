// Joins the daemon's frames to the map, the panel and the editor.

import { follow, loadFloorPlan } from "./daemon.js";
import { byId } from "./dom.js";
import { Editor } from "./editor.js";
import { drawImage, drawLinks, drawPlan } from "./layers.js";
import * as panel from "./panel.js";
import { Scene } from "./scene.js";
import { extent, View } from "./view.js";

const [scene, editor, main] = [new Scene(), new Editor(), document.querySelector("main")];
let layout, frame, view, plan, planProblem, drawnLinks, lastLiveMs;

// Draws everything anew, as a new layout, size or theme needs.
function arrange() {
  if (!layout || main.hidden) return;
  const planCorners = plan ? [[plan.x, plan.y], [plan.x + plan.width_m, plan.y + plan.height_m]] : [];
  const extentM = extent(layout, planCorners);
  const [across, up] = extentM.map(([low, high]) => high - low);
  byId("map").style.setProperty("--shape", across / up);
  view = new View(extentM, byId("map").clientWidth, byId("map").clientHeight);
  scene.setLayout(view, layout);
  editor.setLayout(view, layout);
  drawPlan(view, plan);
  drawnLinks = null;
  show();
}

function show() {
  panel.show(frame, lastLiveMs && (Date.now() - lastLiveMs) / 1000, planProblem && [planProblem]);
  if (!view) return;
  scene.show(frame);
  drawImage(view, frame?.image);
  const links = frame?.links ?? "";
  if (links !== drawnLinks) drawLinks(view, layout, (drawnLinks = links));
}

async function showFloorPlan(ofLayout) {
  const picture = await loadFloorPlan().catch(() => null);
  if (layout !== ofLayout) return;
  const place = layout.floor_plan;
  plan = picture && { ...place, picture, height_m: (place.width_m * picture.height) / picture.width };
  planProblem = picture ? null : "the floor plan cannot be shown: check that its file is a picture";
  arrange();
}

function askToken(refused) {
  [main.hidden, byId("login").hidden, byId("refused").hidden] = [true, false, !refused];
  [document.body.dataset.state, byId("state").textContent] = ["waiting", "Locked"];
  byId("token").focus();
  return new Promise((resolve) => {
    byId("login").onsubmit = (event) => {
      event.preventDefault();
      resolve(byId("token").value.trim());
      byId("login").reset();
    };
  });
}

new ResizeObserver(() => requestAnimationFrame(arrange)).observe(byId("map"));
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", arrange);

follow({
  askToken,
  onLayout(next) {
    layout = next;
    frame = plan = planProblem = view = null;
    panel.setLayout(layout);
    if (layout.floor_plan) showFloorPlan(layout);
  },
  onFrame(next) {
    frame = next;
    if (frame.health.sensing) lastLiveMs = Date.now();
    [main.hidden, byId("login").hidden] = [false, true];
    if (view) show();
    else arrange();
  },
  onLost() {
    frame = null;
    show();
  },
});
