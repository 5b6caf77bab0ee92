// The kinds of shape that can be drawn. To the tools, each is a list of points.

import { isSimple } from "../geometry.js";

const inTable = (table, key, create = () => ({})) => ({
  all: (site) => site[table].map((entry) => entry[key]),
  set: (site, index, points) => Object.assign(site[table][index], { [key]: points }),
  add: (site, points) => site[table].push({ ...create(site), [key]: points }),
  remove: (site, index) => site[table].splice(index, 1),
});

// A site has one at most. `place` gives the object that holds it.
const single = (place, key) => ({
  all: (site) => (place(site)[key] ? [place(site)[key]] : []),
  set: (site, _index, points) => Object.assign(place(site), { [key]: points }),
  add: (site, points) => Object.assign(place(site), { [key]: points }),
  remove: (site) => delete place(site)[key],
});

const areas = (table, noun) => ({
  ...inTable(table, "polygon", (site) => ({ name: freeName(noun, site[table]) })),
  table,
  noun,
  closed: true,
  least: 3,
  name: (site, index) => site[table][index].name ?? site[table][index].id,
});

export function freeName(noun, taken) {
  const names = Array.from({ length: taken.length + 1 }, (_, index) => `${noun} ${index + 1}`);
  return names.find((name) => !taken.some((area) => area.name === name));
}

// `least` is the number of points that makes one, and a shape of one point has no more.
export const KINDS = {
  boundary: { ...single((site) => site.site, "boundary"), closed: true, least: 3, name: () => "Outer walls" },
  wall: { ...inTable("walls", "points"), least: 2, name: (_site, index) => `Wall ${index + 1}` },
  zone: areas("zones", "Zone"),
  exclusion: areas("exclusions", "Area"),
  route: { ...single((site) => site, "route"), least: 2, name: () => "Route" },
  ruler: { ...single((site) => site, "ruler"), least: 2, name: () => "Known distance" },
  door: {
    ...inTable("doors"),
    least: 1,
    all: (site) => site.doors.map(({ at }) => [at]),
    set: (site, index, [at]) => Object.assign(site.doors[index], { at }),
    add: (site, [at]) => site.doors.push({ at }),
    name: (site, index) => site.doors[index].name ?? `Door ${index + 1}`,
  },
  node: {
    ...inTable("nodes"),
    least: 1,
    all: (site) => site.nodes.map(({ x, y }) => [[x, y]]),
    set: (site, index, [[x, y]]) => Object.assign(site.nodes[index], { x, y }),
    add: (site, [[x, y]]) => site.nodes.push({ id: Math.max(0, ...site.nodes.map(({ id }) => id)) + 1, x, y }),
    name: (site, index) => `Node ${site.nodes[index].id}`,
  },
};

// Each shape of these kinds, as {kind, index, points}.
export const shapesOf = (site, kinds) =>
  kinds.flatMap((kind) => KINDS[kind].all(site).map((points, index) => ({ kind, index, points })));

export const isCrossed = ({ kind, points }) => KINDS[kind].closed && points.length > 2 && !isSimple(points);

// As the map's scene takes it.
export const asLayout = (site) => ({ ...site, boundary: site.site.boundary });
