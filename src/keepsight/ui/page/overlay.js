// Drawing boxes, masks and name tags over the frame.

import { handlesOf } from "./handles.js";
import { scale, toStage } from "./viewport.js";

const LOST_COLOR = "#c4ccd8";
const tints = new WeakMap();

export function drawResult(context, result, target, { selected, masks }) {
  const color = result.visible ? target.color : LOST_COLOR;
  if (masks && result.visible && result.mask?.w) {
    const { x, y, w, h } = result.mask;
    if (!tints.has(result.mask)) tints.set(result.mask, tint(result.mask, color));
    context.drawImage(tints.get(result.mask), ...toStage([x, y]), w * scale(), h * scale());
  }
  if (masks && result.visible && result.polygon) outline(context, result.polygon, color, 1.25);
  drawBox(context, result.box, color, { dashed: !result.visible, bold: selected });
  const note = result.keyframe ? "◆" : result.visible ? result.score.toFixed(2) : "lost";
  tag(context, `${target.label}  ${note}`, result.box, color);
}

export function drawBox(context, [x, y, w, h], color, { dashed = false, bold = true } = {}) {
  context.setLineDash(dashed ? [6, 5] : []);
  outline(context, [[x, y], [x + w, y], [x + w, y + h], [x, y + h]], color, bold ? 2 : 1.5);
  context.setLineDash([]);
}

// A dark rim keeps the line visible on any picture.
function outline(context, corners, color, width) {
  context.beginPath();
  for (const corner of corners) context.lineTo(...toStage(corner));
  context.closePath();
  Object.assign(context, { strokeStyle: "#0007", lineWidth: width + 2 }).stroke();
  Object.assign(context, { strokeStyle: color, lineWidth: width }).stroke();
}

export function drawHandles(context, box, color) {
  for (const { point } of handlesOf(box)) {
    context.beginPath();
    context.arc(...point, 3.5, 0, 2 * Math.PI);
    Object.assign(context, { fillStyle: "#fff", strokeStyle: color, lineWidth: 1.5 }).fill();
    context.stroke();
  }
}

// Above the box and its handles, or below them where there is no room.
function tag(context, text, [left, upper, , h], color) {
  const [x, y] = toStage([Math.max(left, 0), upper]);
  const top = y >= 32 ? y - 32 : y + h * scale() + 13;
  context.font = "600 12px system-ui, sans-serif";
  context.beginPath();
  context.roundRect(x - 1, top, context.measureText(text).width + 12, 19, 4);
  Object.assign(context, { fillStyle: color }).fill();
  Object.assign(context, { fillStyle: "#0c0f14" }).fillText(text, x + 5, top + 10);
}

// The runs cover the mask's window row by row, and start with background.
function tint({ w, h, runs }, color) {
  const image = new ImageData(w, h);
  const channels = [1, 3, 5].map((place) => parseInt(color.slice(place, place + 2), 16));
  const [pixel] = new Uint32Array(Uint8Array.of(...channels, 90).buffer);
  const pixels = new Uint32Array(image.data.buffer);
  let start = 0;
  runs.forEach((length, place) => {
    if (place % 2) pixels.fill(pixel, start, start + length);
    start += length;
  });
  const canvas = new OffscreenCanvas(w, h);
  canvas.getContext("2d").putImageData(image, 0, 0);
  return canvas;
}
