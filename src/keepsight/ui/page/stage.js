// The picture, and what the pointer does on it.

import { saveDraft, setDraft } from "./draft.js";
import { leaveFields } from "./fields.js";
import { cursorOf, handleAt } from "./handles.js";
import { drawBox, drawHandles, drawResult } from "./overlay.js";
import { hold } from "./player.js";
import { selectedBox, selectedResult, shownDraft, store, targetOf, update, watch } from "./store.js";
import { byId, clamp, freshContext, pointIn, themeColor, wheelFactor } from "./tools.js";
import { follow, pan, scale, toFrame, toStage, zoomBy } from "./viewport.js";

const SLIP = 4; // a shorter drag is a click, in pixels of the stage
const canvas = byId("stage");
let drag = null;
let followed = null; // the frame and the target that the view last moved for

export function startStage() {
  watch(["frame", "selected"], followTarget);
  watch(["frame", "work", "selected", "draft"], draw);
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
  if (!drag) return false;
  drag = null;
  hold(false);
  update({ draft: null });
  return true;
}

// The view stays where the user has put it until the frame or the target changes.
function followTarget() {
  const now = `${store.frame?.number} ${store.selected}`;
  if (now !== followed && !drag && selectedResult()?.visible) follow(selectedResult().box);
  followed = now;
}

function draw() {
  byId("zoom-level").textContent = `${Math.round(100 * scale())}%`;
  const context = freshContext(canvas);
  if (!store.frame) return;
  context.imageSmoothingEnabled = scale() < 4; // close up, single pixels help to place an edge
  context.drawImage(store.frame.picture, ...toStage([0, 0]), store.video.width * scale(), store.video.height * scale());
  const draft = shownDraft();
  for (const result of store.frame.results) {
    const target = targetOf(result.target);
    if (target && !result.absent && result.target !== draft?.target) {
      drawResult(context, result, target, { selected: result.target === store.selected, masks: store.work.masks });
    }
  }
  if (draft) drawBox(context, draft.box, targetOf(draft.target)?.color ?? themeColor("text"));
  if (selectedBox() && targetOf(store.selected) && !drag?.moved) {
    drawHandles(context, selectedBox(), targetOf(store.selected).color);
  }
  canvas.dataset.frame = store.frame.number;
}

// The boxes that hold a point of the frame, the smallest first.
function resultsAt([px, py]) {
  const holds = ({ box: [x, y, w, h], absent }) => !absent && x <= px && px <= x + w && y <= py && py <= y + h;
  return store.frame.results.filter(holds).sort((a, b) => a.box[2] * a.box[3] - b.box[2] * b.box[3]);
}

// What a drag would take hold of: a handle, a whole box, or nothing, and then it draws.
function gripAt(event) {
  const [point, box] = [pointIn(canvas, event), selectedBox()];
  if (store.selected === null || !box || event.ctrlKey || event.metaKey || event.altKey) return {};
  const under = resultsAt(toFrame(point));
  const handle = handleAt(box, point);
  if (handle || under.some((result) => result.target === store.selected)) return { handle, box };
  return under[0] ?? {};
}

function press(event) {
  leaveFields();
  if (!store.frame || drag) return;
  const start = pointIn(canvas, event);
  const panning = event.button !== 0 || event.shiftKey;
  const { handle, box, target = store.selected } = panning ? {} : gripAt(event);
  canvas.setPointerCapture(event.pointerId);
  drag = { start, last: start, panning, anchor: toFrame(start), handle, box, target, moved: false };
  update({ selected: target });
  if (!panning) hold(true);
}

function move(event) {
  const point = pointIn(canvas, event);
  if (!drag) {
    const { handle, box } = gripAt(event);
    canvas.style.cursor = handle ? cursorOf(handle) : box ? "move" : "";
  } else if (drag.panning) {
    pan(point.map((value, axis) => value - drag.last[axis]));
    drag.last = point;
  } else if ((drag.moved ||= Math.hypot(...point.map((value, axis) => value - drag.start[axis])) >= SLIP)) {
    setDraft(draggedBox(toFrame(point)), { target: drag.target });
  }
}

function draggedBox(point) {
  const { anchor, handle, box } = drag;
  const tenths = (value) => Math.round(10 * value);
  const [[x, w], [y, h]] = [store.video.width, store.video.height].map((side, axis) => {
    const shift = point[axis] - anchor[axis];
    if (box && !handle) return [tenths(box[axis] + shift) / 10, box[axis + 2]];
    const edges = box ? [box[axis], box[axis] + box[axis + 2]] : [anchor, point].map((end) => clamp(end[axis], 0, side));
    const held = handle?.place[axis];
    if (held === 0 || held === 1) edges[held] = handle.drawnIn[axis] ? point[axis] : edges[held] + shift;
    const [low, high] = edges.map(tenths).sort((a, b) => a - b);
    return [low / 10, (high - low) / 10];
  });
  return [x, y, w, h];
}

function release() {
  if (!drag) return undefined;
  const { panning, anchor, moved } = drag;
  if (!panning && !moved) update({ selected: resultsAt(anchor)[0]?.target ?? store.selected });
  drag = null;
  hold(false);
  return moved && store.draft && saveDraft();
}
