// The timeline: which frames it shows, fetching their scores, scrubbing and choosing a stretch.

import { get } from "./api.js";
import { leaveFields } from "./fields.js";
import { drawLanes, GUTTER, LANE, RULER } from "./lanes.js";
import { goTo } from "./player.js";
import { store, update, watch } from "./store.js";
import { byId, clamp, coalesced, pointIn, sleep, wheelFactor } from "./tools.js";

const FEWEST_FRAMES = 20;
const canvas = byId("timeline");
let view;
let scores = null;
let drag = null;

const draw = () => drawLanes(canvas, view, scores);
const shareAt = (event) => (pointIn(canvas, event)[0] - GUTTER) / (canvas.clientWidth - GUTTER);
const frameAt = (event) => view.first + clamp(Math.floor(shareAt(event) * view.count), 0, view.count - 1);

const loadScores = coalesced(async () => {
  const began = performance.now();
  const { first, count } = view;
  const bins = clamp(Math.round((canvas.clientWidth - GUTTER) / 2), 1, count);
  scores = { first, count, bins, targets: await get(`timeline/${first}/${first + count - 1}/${bins}`) };
  draw();
  if (store.work.activity) await sleep(100 + 8 * (performance.now() - began)); // the tracker comes first
});

export function startTimeline() {
  view = { first: 0, count: store.video.length };
  watch(["work", "selected", "stretch", "threshold"], draw);
  watch(["work"], loadScores);
  watch(["wanted"], () => {
    const isInView = view.first <= store.wanted && store.wanted < view.first + view.count;
    if (isInView) draw();
    else setView(store.wanted - view.count / 2, view.count);
  });
  new ResizeObserver(() => setView(view.first, view.count)).observe(byId("lanes"));
  canvas.addEventListener("pointerdown", press);
  canvas.addEventListener("pointermove", move);
  canvas.addEventListener("lostpointercapture", () => (drag = null));
  canvas.addEventListener("wheel", scroll);
}

function setView(first, count) {
  view = { first: clamp(Math.round(first), 0, store.video.length - count), count };
  draw();
  loadScores();
}

function press(event) {
  leaveFields();
  const lane = store.work.targets[Math.floor((pointIn(canvas, event)[1] - RULER) / LANE)];
  if (lane) update({ selected: lane.id });
  if (shareAt(event) < 0) return;
  canvas.setPointerCapture(event.pointerId);
  drag = { from: event.shiftKey ? frameAt(event) : null };
  move(event);
}

function move(event) {
  if (!drag) return;
  const frame = frameAt(event);
  if (drag.from !== null) update({ stretch: [Math.min(drag.from, frame), Math.max(drag.from, frame)] });
  goTo(frame);
}

function scroll(event) {
  const share = shareAt(event);
  if (share < 0) return; // over the names, the wheel scrolls through the targets
  event.preventDefault();
  if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) {
    setView(view.first + (event.deltaX / canvas.clientWidth) * view.count, view.count);
  } else {
    const exact = view.count / wheelFactor(event);
    const count = clamp(exact > view.count ? Math.ceil(exact) : Math.floor(exact), FEWEST_FRAMES, store.video.length);
    setView(view.first + share * (view.count - count), count);
  }
}
