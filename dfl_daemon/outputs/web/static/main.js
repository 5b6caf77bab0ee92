// The live map: joins the daemon's frames to the scene and the cards.

import { ask, download, follow } from "./daemon.js";
import { byId, html, render } from "./dom.js";
import { key, marksOf } from "./key.js";
import { drawImage, drawLinks } from "./layers.js";
import * as panel from "./panel.js";
import { drawPicture, openPicture, pictureCorners } from "./picture.js";
import { Scene } from "./scene.js";
import { statusOf, troubles } from "./status.js";
import { Timeline } from "./timeline.js";
import { Trails } from "./trails.js";
import { extent, View } from "./view.js";
import { span } from "./words.js";

const trails = new Trails();
const timeline = new Timeline(show);
const ownTroubles = {};
let layout, frame, view, scene, picture, drawnLinks, lastLiveMs, notSetUp;

// Draws everything anew, as a new layout, size or theme needs.
function arrange() {
  const map = byId("map");
  if (!layout || !map.clientWidth) return;
  const extentM = extent(layout, pictureCorners(picture, layout.floor_plan));
  const [across, up] = extentM.map(([low, high]) => high - low);
  map.style.setProperty("--shape", across / up);
  render(key(["person", "glow", ...marksOf(layout), "node", "silent", "changed", "link", "lost"]), byId("key"));
  view = new View(extentM, map.clientWidth, map.clientHeight);
  scene = new Scene(view, layout);
  render(drawPicture(view, picture, layout.floor_plan), byId("plan"));
  byId("plan-layer").hidden = !picture;
  drawnLinks = null;
  show();
}

function show() {
  const past = timeline.frame;
  const shown = past ?? frame;
  showStatus();
  const messages = [...(past?.troubles ?? troubles(frame)), ...Object.values(ownTroubles).filter(Boolean)];
  showCard("now-card", panel.now(shown, !past && layout?.editable && dismiss));
  showCard("problem-card", messages.length && panel.attention(messages));
  showCard("zone-card", layout?.zones.length && panel.zones(layout, shown, scene?.labels));
  showCard("mesh-card", !past && panel.mesh(frame));
  if (!view) return;
  render(trails.draw(view, shown), byId("trails"));
  render(scene.draw(shown), byId("shapes"));
  drawImage(view, timeline.heat ?? shown?.image);
  const links = shown?.links ?? "";
  if (links !== drawnLinks) drawLinks(view, layout, links);
  drawnLinks = links;
}

function showCard(id, content) {
  byId(id).hidden = !content;
  render(content || null, byId(id));
}

function showStatus() {
  const since = lastLiveMs ? `\nLast live ${span((Date.now() - lastLiveMs) / 1000)} ago.` : "";
  const { tone, label, title, text } = timeline.frame
    ? { tone: "past", label: "History" }
    : statusOf(frame, { since, notSetUp, editable: layout?.editable });
  document.body.dataset.state = tone;
  render(label, byId("state"));
  byId("set-up").hidden = !(notSetUp || layout?.editable);
  showCard("notice", title && html`<strong>${title}</strong><span>${text}</span>`);
}

async function dismiss(target) {
  byId("now").focus(); // the button is about to go
  ownTroubles.dismissal = await ask("thing", { target: target.id }).then(
    () => null,
    (error) => error.message,
  );
}

async function showFloorPlan(ofLayout) {
  const blob = await download(() => layout === ofLayout, "floor-plan");
  const opened = blob && (await openPicture(blob));
  if (layout !== ofLayout) return;
  picture = opened;
  ownTroubles.picture = !picture && "the floor plan cannot be shown: check that its file is a picture";
  arrange();
}

function onResize() {
  const { clientWidth, clientHeight } = byId("map");
  if (clientWidth !== view?.width || clientHeight !== view?.height) arrange();
}

new ResizeObserver(() => requestAnimationFrame(onResize)).observe(byId("map"));
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", arrange);

follow({
  onLayout(next, first) {
    layout = next;
    timeline.setLayout(layout, first);
    frame = picture = ownTroubles.picture = view = scene = null;
    document.title = `${layout.name} · dfl`;
    byId("name").textContent = layout.name;
    byId("simulated").hidden = !layout.simulated;
    if (layout.floor_plan) showFloorPlan(layout);
  },
  onFrame(next) {
    [frame, notSetUp] = [next, false];
    if (frame.health.sensing) lastLiveMs = Date.now();
    if (view) show();
    else arrange();
  },
  onLost(isNotSetUp) {
    [frame, notSetUp] = [null, isNotSetUp];
    show();
  },
});
