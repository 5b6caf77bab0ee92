// Measuring the empty rooms.

import { html, nothing } from "../../dom.js";
import { checkbox, numberField } from "../fields.js";
import { plainly } from "../findings.js";
import { countdown, earlier, isRunning, jobOf, outcome, startButton } from "../jobs.js";
import { state, update } from "../state.js";

const PHASES = { waiting: "Leave now, with everyone else", capturing: "Measuring. Stay out" };
const request = { delay: 20, duration: 30, force: false };

export const calibrate = {
  name: "Calibrate",
  title: "Measure the empty rooms",
  isLive: true,
  marks: () => ["person", "node", "silent"],
  isDone: () => state.frame?.calibration.state === "valid",

  intro() {
    const job = jobOf("calibrate");
    return html`
      <p>dfl has to know the radio links with nobody there. Take people and pets out, and leave the doors as they usually are.</p>
      <div class="buttons">${startButton("calibrate", "Start the countdown", () => request)}</div>
      ${isRunning("calibrate") ? countdown(job.left_s ?? 0, PHASES[job.phase] ?? "One moment") : nothing}
      ${outcome(
        "calibrate",
        ({ links, links_heard, problem }) => html`
        <p class="well">Calibrated, on ${links_heard} of ${links} links. You can go back in.</p>
        ${problem ? html`<p class="warning">${plainly(problem)}</p>` : nothing}`,
      )}`;
  },

  details() {
    const set = (key) => (value) => {
      request[key] = value;
      update();
    };
    return html`
      <div class="row">
        ${numberField("Time to leave (s)", request.delay, set("delay"), { least: 0, most: 3600 })}
        ${numberField("Measure for (s)", request.duration, set("duration"), { least: 1, most: 3600 })}
      </div>
      ${checkbox("Calibrate anyway, even if something moves or someone is tracked", request.force, set("force"))}
      ${earlier("baseline", "Calibrations")}`;
  },
};
