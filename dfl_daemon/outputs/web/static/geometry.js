// Points are [x, y], and edges are pairs of them.

export const distance = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);

export const between = (a, b, share = 0.5) => a.map((value, axis) => value + (b[axis] - value) * share);

export const toCentimetres = (point) => point.map((m) => Math.round(m * 100) / 100 + 0);

export function range(values) {
  return values.reduce(([low, high], value) => [Math.min(low, value), Math.max(high, value)], [Infinity, -Infinity]);
}

// [[left, right], [bottom, top]]
export const bounds = (points) => [0, 1].map((axis) => range(points.map((point) => point[axis])));

export function edges(points, closed) {
  const all = points.map((point, index) => [point, points[(index + 1) % points.length]]);
  return closed ? all : all.slice(0, -1);
}

export const wallEdges = ({ boundary, walls }) => [
  ...edges(boundary ?? [], true),
  ...walls.flatMap((wall) => edges(wall.points, false)),
];

// The nearest point of any edge, as {point, edge, apart}; undefined without edges.
export function nearestOn(someEdges, [x, y]) {
  const found = someEdges.map((edge) => {
    const [a, b] = edge;
    const share = ((x - a[0]) * (b[0] - a[0]) + (y - a[1]) * (b[1] - a[1])) / distance(a, b) ** 2;
    const point = between(a, b, Math.min(1, Math.max(0, share || 0)));
    return { point, edge, apart: distance(point, [x, y]) };
  });
  return found.reduce((best, each) => (each.apart < best.apart ? each : best), found[0]);
}

// The stretches of the line at height y that lie within the polygon, as [left, right].
export function spansAt(corners, y) {
  const crossings = edges(corners, true)
    .filter(([a, b]) => a[1] > y !== b[1] > y)
    .map(([a, b]) => between(a, b, (y - a[1]) / (b[1] - a[1]))[0])
    .sort((a, b) => a - b);
  return crossings.flatMap((x, index) => (index % 2 ? [[crossings[index - 1], x]] : []));
}

export const holds = (corners, [x, y]) => spansAt(corners, y).some(([left, right]) => left <= x && x <= right);

// Whether no edge touches another, but at the corner that they share. Whole millimetres keep it exact.
export function isSimple(corners) {
  const points = corners.map((corner) => corner.map((m) => Math.round(m * 1000)));
  const all = edges(points, true);
  const side = ([a, b], p) => Math.sign((b[0] - a[0]) * (p[1] - a[1]) - (b[1] - a[1]) * (p[0] - a[0]));
  const touches = ([a, b], p) => !side([a, b], p) && p.every((v, axis) => (v - a[axis]) * (v - b[axis]) <= 0);
  const straddles = (edge, [p, q]) => side(edge, p) * side(edge, q) < 0;
  return all.every(
    (edge) =>
      !points.some((point) => !edge.includes(point) && touches(edge, point)) &&
      !all.some((other) => straddles(edge, other) && straddles(other, edge)),
  );
}
