// Teaching the rooms, by keeping pace with a dot along a route.

import { ask } from "../../daemon.js";
import { html, nothing, svg } from "../../dom.js";
import { between, distance, edges } from "../../geometry.js";
import { span } from "../../words.js";
import { chooseTool } from "../drawing.js";
import { button, numberField, put } from "../fields.js";
import { countdown, earlier, isRunning, jobOf, outcome, startButton } from "../jobs.js";
import { attempt, state, update } from "../state.js";
import { shapeEditor, shapeList, toolButton, toolHint, typedPoint } from "../tools.js";

const PAUSE_S = 2; // at each turn
const pace = { speed_mps: 0.4, delay_s: 15 };
let announced;

export const teach = {
  name: "Teach",
  title: "Teach the rooms (optional)",
  isLive: true,
  isDone: () => jobOf("teach")?.state === "done",
  over: drawRoute,
  get kinds() {
    return isRunning("teach") ? undefined : ["route"];
  },

  enter() {
    if (!state.draft.now.route && state.frame && !isRunning("teach")) propose();
  },

  intro() {
    const request = () => {
      chooseTool(null);
      return { route: state.draft.now.route, ...pace };
    };
    return html`
      <p ?hidden=${isRunning("teach")}>Walk a route alone, with this page on a phone, and keep pace with the dot. dfl keeps what it learns only if its positions get better.</p>
      <div class="buttons">${state.draft.now.route || isRunning("teach") ? startButton("teach", "Start the walk", request) : nothing}</div>
      ${isRunning("teach") ? guide(jobOf("teach")) : toolHint(routeHint())}
      ${outcome(
        "teach",
        ({ better, figures }) => html`
        <p class=${better ? "well" : "warning"}>${better ? "Learned, and in use" : "No better, so nothing was changed"}: ${figures}.</p>`,
      )}`;
  },

  details() {
    if (isRunning("teach")) return nothing;
    const set = (key) => (value) => {
      pace[key] = value;
      update();
    };
    return html`
      <div class="buttons">${button("Propose a route", propose)} ${toolButton("Draw a route", "route")} ${shapeList(["route"])}</div>
      ${typedPoint()} ${shapeEditor()}
      <div class="row">
        ${numberField("Speed (m/s)", pace.speed_mps, set("speed_mps"), { least: 0.1, most: 2 })}
        ${numberField("Time to the start (s)", pace.delay_s, set("delay_s"), { least: 0, most: 600 })}
      </div>
      ${earlier("model", "Trained models", "Not trained")}`;
  },
};

function routeHint() {
  const { route } = state.draft.now;
  if (!route) return "Propose or draw a route first.";
  const seconds = edges(route, false).reduce((sum, edge) => sum + distance(...edge) / pace.speed_mps + PAUSE_S, 0);
  return `This route takes about ${span(seconds)}. If it crosses furniture, click or tap it, and drag its points.`;
}

function propose() {
  chooseTool(null);
  return attempt("Finding a route", async () => {
    const { route } = await ask("route");
    state.draft.edit((site) => put(site, "route", route.length > 1 ? route : null));
  });
}

function guide({ phase, legs, leg, t_s }) {
  if (phase !== "walking")
    return html`<p role="status">${phase === "learning" ? "Done. dfl is learning from the walk…" : "One moment…"}</p>`;
  if (announced !== leg && navigator.userActivation?.hasBeenActive) navigator.vibrate?.(200);
  announced = leg;
  const left = legs[leg - 1].end_s - t_s;
  return countdown(left, left > 0 ? `Walk to point ${leg} of ${legs.length}` : "Stand still");
}

// While it is walked, the route is the daemon's: the walk may have begun in another browser.
function drawRoute(view) {
  const { legs, leg, t_s } = jobOf("teach") ?? {};
  const route = legs?.map(({ to_m }) => to_m) ?? state.draft.now.route;
  if (!route) return nothing;
  const mark = (kind, point, text) => svg`
    <g class=${kind} transform="translate(${view.toPixels(point).join()})"><circle r="11"/><text>${text}</text></g>`;
  const line = svg`<polyline class="route" points=${view.points(route)}/>`;
  if (!legs) return [line, mark("waypoint", route[0], 1)];
  const { start_s, end_s, to_m } = legs[leg - 1];
  const share = Math.min(1, (t_s - start_s) / (end_s - start_s || 1));
  return [line, mark("waypoint", to_m, leg), mark("pace", between(route[Math.max(0, leg - 2)], to_m, share), "")];
}
