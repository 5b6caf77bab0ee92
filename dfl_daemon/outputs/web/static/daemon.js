// Talking to the daemon.

import { askToken, authorization } from "./token.js";

const TIMEOUT_MS = 3000; // the daemon answers within a second, with or without news
const SLOW_TIMEOUT_MS = 300_000; // for a picture, or a change that rebuilds a large site
const RETRY_MS = 1000;

export const NOT_SET_UP = 503;
export const EDITED_MEANWHILE = 409;

// The daemon said no, and `message` says why. Any other error means that it did not answer.
export class Refused extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export const pause = (ms = RETRY_MS) => new Promise((resolve) => setTimeout(resolve, ms));

// Asks for a token for as long as the daemon wants one.
async function send(path, timeoutMs, options = {}) {
  for (;;) {
    const url = new URL(`api/${path}`, import.meta.url);
    const response = await fetch(url, { ...options, headers: authorization(), signal: AbortSignal.timeout(timeoutMs) });
    if (response.ok) return response;
    if (response.status !== 401) throw new Refused(response.status, await response.text());
    await askToken(options.method === "POST");
  }
}

export const get = async (path, timeoutMs = TIMEOUT_MS) => (await send(path, timeoutMs)).json();

const post = async (path, body) => (await send(path, SLOW_TIMEOUT_MS, { method: "POST", body })).json();

export const ask = (request, body = {}) => post(`setup/${request}`, JSON.stringify(body));

export const uploadFloorPlan = (file) => post("floor-plan", file);

// Tries again until it has the file, or until that is no longer `wanted()`. Null if the daemon refuses.
export async function download(wanted, path, request) {
  const options = request && { method: "POST", body: JSON.stringify(request) };
  while (wanted()) {
    try {
      return await (await send(path, SLOW_TIMEOUT_MS, options)).blob();
    } catch (error) {
      if (error instanceof Refused && error.status < 500) break;
      await pause();
    }
  }
  return null;
}

// One frame at a time, for as long as the page is open.
// `page` has onLayout(layout, frame), onFrame(frame) and onLost(isNotSetUp).
export async function follow(page) {
  let layout, frame;
  for (;;) {
    if (document.hidden) {
      page.onLost(false); // or an old frame would pass for the present on the viewer's return
      await new Promise((resolve) => document.addEventListener("visibilitychange", resolve, { once: true }));
      frame = null;
    }
    try {
      frame = await get(frame ? `frame?after=${frame.number}` : "frame");
      if (frame.layout_id !== layout?.id) {
        layout = await get("layout");
        page.onLayout(layout, frame);
      }
      if (frame.layout_id === layout.id) page.onFrame(frame);
    } catch (error) {
      frame = null;
      page.onLost(error.status === NOT_SET_UP);
      if (!(error instanceof Refused)) console.warn(error);
      await pause();
    }
  }
}
