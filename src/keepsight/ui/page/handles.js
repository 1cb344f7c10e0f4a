// Where a box can be taken hold of, in pixels of the stage.

import { clamp } from "./tools.js";
import { stageSize, toStage } from "./viewport.js";

const GRIP = 8; // how near a handle the pointer must be
const ROOMY = 48; // a shorter side has its handles outside the box, and none in its middle
const CLEARANCE = 7;
const INSET = 6; // from the stage's edge
const PLACES = [0, 0.5, 1].flatMap((u) => [0, 0.5, 1].map((v) => [u, v])).filter(([u, v]) => u !== 0.5 || v !== 0.5);

// Each has its `place` in fractions of the box, its `point`, and for each axis whether it was `drawnIn` from
// beyond the stage.
export function handlesOf([x, y, w, h]) {
  const [low, high, stage] = [toStage([x, y]), toStage([x + w, y + h]), stageSize()];
  if (stage.some((side, axis) => high[axis] < 0 || low[axis] > side)) return [];
  const isSmall = [0, 1].map((axis) => high[axis] - low[axis] < ROOMY);
  const clearance = isSmall.includes(true) ? CLEARANCE : 0;
  const edges = [0, 1].map((axis) => [low[axis] - clearance, high[axis] + clearance]);
  const shown = edges.map((ends, axis) => ends.map((end) => clamp(end, INSET, stage[axis] - INSET)));
  return PLACES.filter((place) => !place.some((share, axis) => share === 0.5 && isSmall[axis])).map((place) => ({
    place,
    point: place.map((share, axis) => shown[axis][0] + share * (shown[axis][1] - shown[axis][0])),
    drawnIn: place.map((share, axis) => share !== 0.5 && shown[axis][share] !== edges[axis][share]),
  }));
}

export function handleAt(box, point) {
  const distance = (handle) => Math.hypot(...handle.point.map((value, axis) => value - point[axis]));
  return handlesOf(box)
    .filter((handle) => distance(handle) < GRIP)
    .sort((a, b) => distance(a) - distance(b))[0];
}

export function cursorOf({ place: [u, v] }) {
  return u === 0.5 ? "ns-resize" : v === 0.5 ? "ew-resize" : u === v ? "nwse-resize" : "nesw-resize";
}
