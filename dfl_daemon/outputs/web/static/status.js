// How the daemon is doing, in a newcomer's words. Without a frame nothing is known, and that never reads as "nobody".

import { counted } from "./words.js";

const NOT_KNOWN = "Where people are is unknown.";

// `tone` colours the badge, and `label` is its text. A `title` and `text` are said across the map.
export function statusOf(frame, { since = "", notSetUp = false, editable = false } = {}) {
  const status = (tone, label, title, text) => ({ tone, label, title, text });
  if (notSetUp) return status("waiting", "Not set up", "Not set up yet", "Press Set up to draw your home.");
  if (!frame)
    return status("stale", "No connection", "dfl does not answer", `Check that it runs.\n${NOT_KNOWN}${since}`);
  const { sensing, problems, nodes_missing } = frame.health;
  const phase = frame.calibration.state;
  if (phase === "waiting")
    return status("waiting", "Calibrating", "Leave the area", "dfl is about to measure it empty.");
  if (phase === "capturing") return status("waiting", "Calibrating", "Measuring the empty area", "Keep everyone out.");
  if (sensing && nodes_missing.length) return status("impaired", `${counted(nodes_missing.length, "node")} missing`);
  if (sensing) return troubles(frame).length ? status("impaired", "Needs attention") : status("live", "Live");
  if (problems.port || problems.no_data) {
    return status("stale", "No data", "No radio data", `Nothing comes from the gateway.\n${NOT_KNOWN}${since}`);
  }
  if (phase === "none") {
    const how = editable ? "Press Set up, and then Calibrate." : "Empty it, and run dfl calibrate.";
    return status("waiting", "Not calibrated", "dfl has yet to measure the empty area", how);
  }
  if (Object.keys(problems).length) return status("stale", "Not sensing", "Not sensing", NOT_KNOWN + since);
  return status("waiting", "Starting", "Waiting for data", NOT_KNOWN);
}

// Each as one of the daemon's messages.
export function troubles(frame) {
  if (!frame) return [];
  const { reload, calibration } = frame.refused;
  const lines = [
    reload && `the site's file was refused, so the earlier settings stay in force. ${reload}`,
    calibration && `the last calibration failed: ${calibration}`,
    ...Object.values(frame.health.problems),
    ...Object.values(frame.health.tamper),
  ];
  return [...new Set(lines.filter(Boolean))];
}
