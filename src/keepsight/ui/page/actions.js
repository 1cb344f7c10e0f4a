// All that a button or a key can do: its name for the user, its keys, and when it is possible.

import { get } from "./api.js";
import { goTo, play } from "./player.js";
import { cancelDrag } from "./stage.js";
import { absenceAt, selectedResult, store, targetOf, update } from "./store.js";
import { byId, notify } from "./tools.js";
import { fit, zoomBy } from "./viewport.js";
import { command } from "./work.js";

const hasTargets = () => store.work.targets.length > 0;
const canTrack = () => hasTargets() && !store.work.running;
const isSelected = () => store.selected !== null;
const stop = () => command("stop");
const step = (frames) => () => goTo(store.wanted + frames);
const track = (backwards) => () =>
  command("track", { frame: store.wanted, target: store.selected, backwards }, { watching: true });

export const ACTIONS = {
  previous: { title: "Previous frame", keys: ["ArrowLeft"], run: step(-1) },
  next: { title: "Next frame", keys: ["ArrowRight"], run: step(1) },
  tenBack: { title: "Ten frames back", keys: ["Shift+ArrowLeft"], run: step(-10) },
  tenOn: { title: "Ten frames on", keys: ["Shift+ArrowRight"], run: step(10) },
  first: { title: "First frame", keys: ["Home"], run: step(-Infinity) },
  last: { title: "Last frame", keys: ["End"], run: step(Infinity) },
  trackBackwards: { title: "Track backwards", keys: ["B"], enabled: canTrack, run: track(true) },
  trackForwards: { title: "Track forwards", keys: ["T"], enabled: canTrack, run: track(false) },
  play: { title: "Play, pause or stop", keys: ["Space"], run: playOrStop },
  stop: { title: "Stop tracking", keys: ["S"], enabled: () => store.work.running, run: stop },
  previousDoubt: { title: "Previous doubtful frame", keys: ["Shift+D"], enabled: hasTargets, run: doubt("before") },
  nextDoubt: { title: "Next doubtful frame", keys: ["D"], enabled: hasTargets, run: doubt("after") },
  previousKeyframe: { title: "Previous keyframe", keys: [","], enabled: isSelected, run: () => toKeyframe(-1) },
  nextKeyframe: { title: "Next keyframe", keys: ["."], enabled: isSelected, run: () => toKeyframe(1) },
  stretchStart: { title: "Start a stretch here", keys: ["I"], run: () => setStretch(store.stretch?.[1], Math.max) },
  stretchEnd: { title: "End the stretch here", keys: ["O"], run: () => setStretch(store.stretch?.[0], Math.min) },
  absent: { title: "Mark absent or present", keys: ["A"], enabled: isSelected, run: mark },
  keyframe: { title: "Make or remove a keyframe", keys: ["K"], enabled: selectedResult, run: toggleKeyframe },
  newTarget: { title: "New target", keys: ["N"], run: () => update({ selected: null }) },
  nextTarget: { title: "Select the next target", keys: ["ArrowDown"], enabled: hasTargets, run: nextTarget },
  undo: { title: "Undo", keys: ["Ctrl+Z"], enabled: () => store.work.canUndo, run: () => command("undo") },
  redo: { title: "Redo", keys: ["Ctrl+Shift+Z", "Ctrl+Y"], enabled: () => store.work.canRedo, run: () => command("redo") },
  zoomOut: { title: "Zoom out", keys: ["-"], run: () => zoomBy(1 / 1.5) },
  zoomIn: { title: "Zoom in", keys: ["+", "="], run: () => zoomBy(1.5) },
  fit: { title: "Fit the frame", keys: ["0"], run: fit },
  cancel: { title: "Cancel or stop", keys: ["Escape"], run: cancel },
  export: { title: "Export", keys: ["E"], enabled: hasTargets, run: () => byId("export-dialog").showModal() },
  help: { title: "Shortcuts", keys: ["?"], run: () => byId("help-dialog").showModal() },
};

export const isEnabled = (action) => Boolean(store.frame && (!action.enabled || action.enabled()));

// The chosen stretch, or else the absence or the frame under the playhead.
export function markable() {
  const [first, last] = store.stretch ?? absenceAt(store.wanted) ?? [store.wanted, store.wanted];
  return { first, last, absent: !(absenceAt(first)?.[1] >= last) };
}

async function mark() {
  await command("mark", { target: store.selected, ...markable() });
  update({ stretch: null });
}

function setStretch(otherEnd = store.wanted, keep) {
  update({ stretch: [store.wanted, keep(otherEnd, store.wanted)].sort((a, b) => a - b) });
}

function playOrStop() {
  if (store.playing) return update({ playing: false });
  return store.work.running && store.watching ? stop() : play();
}

function cancel() {
  if (cancelDrag()) return;
  if (store.work.running) stop();
  else update({ stretch: null, playing: false, selected: store.selected ?? store.work.targets[0]?.id ?? null });
}

function doubt(side) {
  return async () => {
    const found = await get(`doubt/${side}/${store.wanted}/${Math.round(100 * store.threshold)}`);
    if (!found) return notify("No tracked frame is doubtful.");
    update({ selected: found.target });
    return goTo(found.frame);
  };
}

function toKeyframe(direction) {
  const ahead = targetOf(store.selected).keyframes.filter((frame) => (frame - store.wanted) * direction > 0);
  if (ahead.length) goTo(ahead.at(direction > 0 ? 0 : -1));
}

function toggleKeyframe() {
  const { target, box, keyframe } = selectedResult();
  return command(keyframe ? "remove-keyframe" : "draw", { target, frame: store.frame.number, box });
}

function nextTarget() {
  const ids = store.work.targets.map((target) => target.id);
  update({ selected: ids[(ids.indexOf(store.selected) + 1) % ids.length] });
}
