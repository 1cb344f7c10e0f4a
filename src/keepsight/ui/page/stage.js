// The picture, and what the pointer does on it.

import { drawBox, drawResult, handlePoint, HANDLES } from "./overlay.js";
import { hold } from "./player.js";
import { selectedResult, store, targetOf, update, watch } from "./store.js";
import { byId, clamp, freshContext, pointIn, themeColor, wheelFactor } from "./tools.js";
import { pan, scale, toFrame, toStage, zoomBy } from "./viewport.js";
import { command } from "./work.js";

const GRIP = 7; // how near a handle the pointer must be, in pixels of the stage
const SLIP = 4; // a shorter drag is a click
const CURSORS = ["nwse-resize", "ew-resize", "nesw-resize", "ns-resize", "move"];
const canvas = byId("stage");
let drag = null;
let draft = null; // the box being drawn, until the server has it

export function startStage() {
  watch(["frame", "work", "selected"], draw);
  new ResizeObserver(draw).observe(canvas);
  canvas.addEventListener("viewchange", draw);
  canvas.addEventListener("contextmenu", (event) => event.preventDefault());
  canvas.addEventListener("pointerdown", press);
  canvas.addEventListener("pointermove", move);
  canvas.addEventListener("pointerup", release);
  canvas.addEventListener("pointercancel", cancelDrag);
  canvas.addEventListener("wheel", (event) => {
    event.preventDefault();
    zoomBy(wheelFactor(event), pointIn(canvas, event));
  });
}

// Gives whether there was one.
export function cancelDrag() {
  const cancelled = drag !== null;
  drag = draft = null;
  hold(false);
  draw();
  return cancelled;
}

function draw() {
  byId("zoom-level").textContent = `${Math.round(100 * scale())}%`;
  const context = freshContext(canvas);
  if (!store.frame) return;
  context.imageSmoothingEnabled = scale() < 4; // close up, single pixels help to place an edge
  context.drawImage(store.frame.picture, ...toStage([0, 0]), store.video.width * scale(), store.video.height * scale());
  for (const result of store.frame.results) {
    const [target, selected] = [targetOf(result.target), result.target === store.selected];
    if (target && !result.absent && !(selected && draft)) {
      drawResult(context, result, target, { selected, masks: store.work.masks });
    }
  }
  if (draft) drawBox(context, draft, targetOf(store.selected)?.color ?? themeColor("text"));
  canvas.dataset.frame = store.frame.number;
}

function handleAt(point) {
  const result = selectedResult();
  if (!result || result.absent) return undefined;
  const distance = (handle) => Math.hypot(...handlePoint(result.box, handle).map((value, axis) => value - point[axis]));
  return HANDLES.filter((handle) => distance(handle) < GRIP).sort((a, b) => distance(a) - distance(b))[0];
}

function press(event) {
  if (!store.frame || drag) return;
  const start = pointIn(canvas, event);
  const panning = event.button !== 0 || event.shiftKey;
  canvas.setPointerCapture(event.pointerId);
  drag = { start, last: start, panning, anchor: toFrame(start), handle: handleAt(start), box: selectedResult()?.box };
  if (!panning) hold(true);
}

function move(event) {
  const point = pointIn(canvas, event);
  if (!drag) {
    const place = HANDLES.indexOf(handleAt(point));
    canvas.style.cursor = place < 0 ? "" : CURSORS[Math.min(place, HANDLES.length - 1 - place)];
  } else if (drag.panning) {
    pan(point.map((value, axis) => value - drag.last[axis]));
    drag.last = point;
  } else if (draft || Math.hypot(...point.map((value, axis) => value - drag.start[axis])) >= SLIP) {
    draft = draggedBox(toFrame(point));
    draw();
  }
}

function draggedBox(point) {
  const { anchor, handle, box } = drag;
  const isMove = handle?.every((share) => share === 0.5);
  const [[x, w], [y, h]] = [store.video.width, store.video.height].map((side, axis) => {
    let edges = [anchor[axis], point[axis]].map((value) => clamp(value, 0, side));
    if (handle) {
      const shift = (end) => (isMove || handle[axis] === end ? point[axis] - anchor[axis] : 0);
      edges = [box[axis] + shift(0), box[axis] + box[axis + 2] + shift(1)];
    }
    const [low, high] = edges.map((edge) => Math.round(10 * edge)).sort((a, b) => a - b);
    return [low / 10, (high - low) / 10];
  });
  return [x, y, w, h];
}

async function release() {
  if (!drag) return;
  const [{ panning, anchor }, box] = [drag, draft];
  drag = null;
  hold(false);
  if (panning) return;
  if (!box) return selectAt(anchor);
  try {
    await command("draw", { target: store.selected, frame: store.frame.number, box });
  } finally {
    if (draft === box) draft = null;
    draw();
  }
}

function selectAt([px, py]) {
  const holds = ({ box: [x, y, w, h], absent }) => !absent && x <= px && px <= x + w && y <= py && py <= y + h;
  const [smallest] = store.frame.results.filter(holds).sort((a, b) => a.box[2] * a.box[3] - b.box[2] * b.box[3]);
  if (smallest) update({ selected: smallest.target });
}
