// Where the areas' names go. No name is cut: one that finds no room gives way to a letter.

import { bounds, spansAt } from "./geometry.js";

const [LINE_PX, INSET_PX, MAX_ROWS] = [16, 12, 12];
const ruler = Object.assign(document.createElement("canvas").getContext("2d"), { font: "600 12px Inter, system-ui" });

// A, B, ... Z, AA: numbers are taken by nodes and people.
const letters = (index) =>
  (index < 26 ? "" : letters(Math.floor(index / 26) - 1)) + String.fromCharCode(65 + (index % 26));

// For each {name, polygon}, its label's text and middle in pixels. `tag` is the letter, if one was needed.
export function placeLabels(view, areas, nodes) {
  const rows = areas.map((area) => rowsOf(area.polygon.map((corner) => view.toPixels(corner))));
  const widest = rows.map((some) => some.reduce((best, row) => (row.width > best.width ? row : best)));
  const smallFirst = [...areas.keys()].sort((a, b) => widest[a].width - widest[b].width);
  const labels = [];
  const nodesPx = nodes.map(({ x, y }) => view.toPixels([x, y]));
  const coversNode = ({ x, y, width }) =>
    nodesPx.some((node) => Math.abs(node[1] - y) < LINE_PX && Math.abs(node[0] - x) < width / 2 + INSET_PX);
  const isFree = ({ x, y, width }) =>
    x > width / 2 &&
    x < view.width - width / 2 &&
    !labels.some((other) => Math.abs(other.y - y) < LINE_PX && Math.abs(other.x - x) < (other.width + width) / 2 + 4);
  for (const index of smallFirst) {
    const [text, tag] = [areas[index].name, letters(index)];
    const { width } = ruler.measureText(text);
    // The upper left is where people seldom cover it. A name may overhang a small area, but not by far.
    const inside = rows[index].filter((row) => row.width > width + 2 * INSET_PX);
    const spots = inside.map((row) => ({ x: row.x - row.width / 2 + INSET_PX + width / 2, y: row.y, width }));
    const overhanging = width < widest[index].width + 80 ? [{ ...widest[index], width }] : [];
    const spot = [...spots.filter((each) => !coversNode(each)), ...overhanging, ...spots].find(isFree);
    labels[index] = spot ? { ...spot, text } : { ...widest[index], width: 9 * tag.length, text: tag, tag };
  }
  return labels;
}

// Lines of text across a polygon, from the top down. Each has its middle and its width.
function rowsOf(corners) {
  const [[left, right], [top, bottom]] = bounds(corners);
  const count = Math.min(MAX_ROWS, Math.floor((bottom - top) / LINE_PX) - 1);
  const heights = Array.from({ length: Math.max(0, count) }, (_, row) => top + LINE_PX * (row + 1.2));
  const rows = [...heights, (top + bottom) / 2].flatMap((y) =>
    spansAt(corners, y).map(([from, to]) => ({ x: (from + to) / 2, y, width: to - from })),
  );
  return rows.length ? rows : [{ x: (left + right) / 2, y: top, width: 0 }];
}
