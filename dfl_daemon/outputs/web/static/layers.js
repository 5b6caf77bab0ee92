// The canvases under the scene: the links and the reconstructed image.

import { byId, themeColour } from "./dom.js";

const IMAGE_OPACITY = 0.95;

// `marks` has a character for each pair: + is live, x is lost, and . is not in the baseline.
export function drawLinks(view, layout, marks) {
  const canvas = byId("links");
  [canvas.width, canvas.height] = [view.width * devicePixelRatio, view.height * devicePixelRatio];
  const context = canvas.getContext("2d");
  context.scale(devicePixelRatio, devicePixelRatio);
  const nodes = layout.nodes.map(({ x, y }) => view.toPixels([x, y]));
  for (const [mark, colour, ink, dash] of [
    ["+", "--link", Math.min(2, view.width / 400), []],
    ["x", "--bad", 2.5, [5, 4]],
  ]) {
    const pairs = layout.pairs.filter((_, index) => marks[index] === mark);
    context.strokeStyle = themeColour(colour);
    context.globalAlpha = Math.min(0.7, ink / Math.sqrt(pairs.length)); // a dense mesh stays a background
    context.setLineDash(dash);
    for (const [from, to] of pairs) {
      context.beginPath();
      context.moveTo(...nodes[from]);
      context.lineTo(...nodes[to]);
      context.stroke();
    }
  }
}

// One pixel for each cell, stretched and smoothed by the browser.
export function drawImage(view, image) {
  const canvas = byId("image");
  canvas.hidden = !image;
  if (!image) return;
  const [rows, columns] = image.shape;
  [canvas.width, canvas.height] = [columns, rows];
  const context = canvas.getContext("2d");
  const [levels, pixels] = [atob(image.levels), new ImageData(columns, rows)];
  for (let cell = 0; cell < levels.length; cell++) {
    const pixel = (rows - 1 - Math.floor(cell / columns)) * columns + (cell % columns);
    pixels.data[4 * pixel + 3] = IMAGE_OPACITY * levels.charCodeAt(cell);
  }
  context.putImageData(pixels, 0, 0);
  Object.assign(context, { globalCompositeOperation: "source-in", fillStyle: themeColour("--heat") });
  context.fillRect(0, 0, columns, rows);
  const farM = [columns, rows].map((cells, axis) => image.origin_m[axis] + cells * image.cell_m);
  canvas.style.cssText = `${view.boxStyle(image.origin_m, farM)}; filter: blur(${0.7 * image.cell_m * view.pxPerM}px)`;
}
