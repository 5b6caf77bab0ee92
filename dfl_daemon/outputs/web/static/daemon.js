// Follows the daemon, one frame at a time, for as long as the page is open.

const TIMEOUT_MS = 3000; // the daemon answers within a second, with or without news
const DOWNLOAD_TIMEOUT_MS = 60_000;
const RETRY_MS = 1000;
const TOKEN_KEY = "dfl-token";

class Locked extends Error {}

async function get(path, timeoutMs = TIMEOUT_MS) {
  const token = localStorage.getItem(TOKEN_KEY);
  const response = await fetch(`api/${path}`, {
    headers: token ? { Authorization: `Bearer ${token}` } : {},
    signal: AbortSignal.timeout(timeoutMs),
  });
  if (response.status === 401) throw new Locked();
  if (!response.ok) throw new Error(`${path}: ${response.status}`);
  return response;
}

export async function loadFloorPlan() {
  const picture = new Image();
  picture.src = URL.createObjectURL(await (await get("floor-plan", DOWNLOAD_TIMEOUT_MS)).blob());
  await picture.decode().finally(() => URL.revokeObjectURL(picture.src));
  return picture;
}

// `page` has onLayout(layout), onFrame(frame), onLost() and askToken(refused).
export async function follow(page) {
  let layout, frame;
  for (;;) {
    if (document.hidden) {
      page.onLost(); // or an old frame would pass for the present on the viewer's return
      await new Promise((resolve) => document.addEventListener("visibilitychange", resolve, { once: true }));
      frame = null;
    }
    try {
      frame = await (await get(frame ? `frame?after=${frame.number}` : "frame")).json();
      if (frame.layout_id !== layout?.id) {
        layout = await (await get("layout")).json();
        page.onLayout(layout);
      }
      if (frame.layout_id === layout.id) page.onFrame(frame);
    } catch (error) {
      frame = null;
      page.onLost();
      if (error instanceof Locked) {
        localStorage.setItem(TOKEN_KEY, await page.askToken(TOKEN_KEY in localStorage));
      } else {
        console.warn(error);
        await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
      }
    }
  }
}
