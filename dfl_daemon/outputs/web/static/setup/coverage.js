// Which spots the links can see, as the daemon has worked it out.

import { svg } from "../dom.js";

export const COVERAGE_MARKS = ["good", "weak", "blind"];
const DIGITS = { good: /3+/g, weak: /2+/g, blind: /1+/g };

export const percent = (share) => `${Math.round(100 * share)}%`;

export const coverageText = ({ good, weak, blind }) =>
  `${percent(good)} well covered, ${percent(weak)} weakly, and ${percent(blind)} blind`;

let drawn = {};

// One path for each grade, made of the runs of cells in each row.
export function drawCoverage(view, coverage) {
  if (!coverage) return null;
  if (drawn.coverage !== coverage) {
    const runs = (mark) =>
      coverage.rows.flatMap((row, y) =>
        [...row.matchAll(DIGITS[mark])].map(({ index, 0: { length } }) => `M${index},${y}h${length}v1h${-length}z`),
      );
    drawn = { coverage, paths: COVERAGE_MARKS.map((mark) => svg`<path class=${mark} d=${runs(mark).join("")}/>`) };
  }
  const [[left, bottom], cellPx] = [view.toPixels(coverage.origin_m), coverage.cell_m * view.pxPerM];
  return svg`<g class="coverage" transform="matrix(${cellPx} 0 0 ${-cellPx} ${left} ${bottom})">${drawn.paths}</g>`;
}
