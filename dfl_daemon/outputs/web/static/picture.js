// The floor plan. It is only ever shown as an <img>, in which an SVG can run no script and load nothing.

import { html, nothing } from "./dom.js";

const TRIAL_PX = 10_000;

// {element, shape}, where the shape is height over width. Null if the file is no picture.
export async function openPicture(blob) {
  const element = Object.assign(new Image(), { alt: "", className: "plan", src: URL.createObjectURL(blob) });
  try {
    await element.decode();
  } catch {
    return null;
  } finally {
    URL.revokeObjectURL(element.src); // or "open image in new tab" would make it a page of ours
  }
  // `naturalWidth` is rounded to whole pixels, which spoils an SVG of 7.5 x 5. A layout is not.
  element.style.cssText = `position: fixed; visibility: hidden; width: ${TRIAL_PX}px; height: auto`;
  const shape = document.body.appendChild(element).getBoundingClientRect().height / TRIAL_PX;
  element.remove();
  element.style.cssText = "";
  return shape ? { element, shape } : null;
}

// The lower left and upper right corners. `place` is the site's [web.floor_plan].
export function pictureCorners(picture, place) {
  if (!picture || !place) return [];
  const { x = 0, y = 0, width_m } = place;
  return [
    [x, y],
    [x + width_m, y + width_m * picture.shape],
  ];
}

export function drawPicture(view, picture, place) {
  const corners = pictureCorners(picture, place);
  return corners.length
    ? html`<div class="layer" .style=${view.boxStyle(...corners)}>${picture.element}</div>`
    : nothing;
}
