// Zoom and pan: between the frame's pixels and those of the stage.

import { store } from "./store.js";
import { byId, clamp } from "./tools.js";

const MARGIN = 12;
const MAX_SCALE = 40;
const LEEWAY = 0.2; // how far a followed target may stray from the middle, in fractions of the stage
const canvas = byId("stage");
let zoom = 1; // times the scale at which the frame fits
let centre = [0.5, 0.5]; // the point in the middle of the stage, in fractions of the frame

const frameSize = () => [store.video.width, store.video.height];
export const stageSize = () => [canvas.clientWidth, canvas.clientHeight];
const fitScale = () => Math.min(...stageSize().map((side, axis) => (side - 2 * MARGIN) / frameSize()[axis]));

export const scale = () => zoom * fitScale();
export const toStage = (point) =>
  point.map((value, axis) => stageSize()[axis] / 2 + (value - centre[axis] * frameSize()[axis]) * scale());
export const toFrame = (point) =>
  point.map((value, axis) => centre[axis] * frameSize()[axis] + (value - stageSize()[axis] / 2) / scale());

export function pan(shift) {
  centre = centre.map((value, axis) => clamp(value - shift[axis] / scale() / frameSize()[axis], 0, 1));
  canvas.dispatchEvent(new Event("viewchange"));
}

// The stage's point `around` stays where it is.
export function zoomBy(factor, around = stageSize().map((side) => side / 2)) {
  const anchor = toFrame(around);
  zoom = clamp(zoom * factor, 1, Math.max(MAX_SCALE / fitScale(), 1));
  if (zoom === 1) centre = [0.5, 0.5];
  pan(zoom === 1 ? [0, 0] : toStage(anchor).map((value, axis) => around[axis] - value));
}

export const fit = () => zoomBy(0);

export function zoomOnTarget(factor, box) {
  zoomBy(factor);
  if (box) follow(box, 0);
}

// A zoomed view moves just enough to keep the box near its middle, and never to show more beyond the picture.
export function follow([x, y, w, h], leeway = LEEWAY) {
  if (zoom === 1) return;
  centre = [x + w / 2, y + h / 2].map((value, axis) => {
    const [side, seen] = [frameSize()[axis], stageSize()[axis] / scale()];
    const room = clamp((seen - [w, h][axis]) / 4, 0, leeway * seen); // less for a box that nearly fills the stage
    const near = clamp(centre[axis] * side, value - room, value + room);
    const edge = Math.min(seen / 2 - MARGIN / scale(), side / 2);
    return clamp(near, edge, side - edge) / side;
  });
  pan([0, 0]);
}
