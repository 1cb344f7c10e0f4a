// All that a button or a key can do: its name for the user, its keys, and when it is possible.
// One that `repeats` can be held or clicked fast. One that is done `atOnce` does not wait for earlier edits.

import { get } from "./api.js";
import { nudge } from "./draft.js";
import { openExports } from "./exports.js";
import { goTo, play } from "./player.js";
import { openSheet } from "./sheet.js";
import { cancelDrag } from "./stage.js";
import { absenceAt, selectedBox, selectedResult, store, targetOf, update } from "./store.js";
import { byId, notify } from "./tools.js";
import { fit, zoomOnTarget } from "./viewport.js";
import { command } from "./work.js";

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const hasTargets = () => store.work.targets.length > 0;
const isRunning = () => Boolean(store.work.activity);
const canTrack = () => hasTargets() && store.work.activity !== "tracking";
const canContinue = () => canTrack() && store.work.targets.some((target) => target.unfinished.length);
const isSelected = () => store.selected !== null;
const stop = () => command("stop");
const watched = (name, fields) => command(name, fields, { watching: true });
const track = (backwards) => () => watched("track", { frame: store.wanted, target: store.selected, backwards });
const stepping = (frames) => ({ repeats: true, run: () => goTo(store.wanted + frames) });
const zooming = (factor) => ({ repeats: true, atOnce: true, run: () => zoomOnTarget(factor, selectedBox()) });
const doubting = (side) => ({ repeats: true, enabled: hasTargets, run: () => toDoubt(side) });
const travelling = (name, flag) => ({ repeats: true, enabled: () => store.work[flag], run: () => travel(name) });
const nudging = (prefix, change) => ({
  keys: Object.keys(ARROWS).map((arrow) => prefix + arrow),
  hint: `${prefix}arrows`,
  repeats: true,
  atOnce: true,
  enabled: () => isSelected() && selectedBox(),
  run: (key) => nudge(change(ARROWS[key.slice(prefix.length)])),
});

export const ACTIONS = {
  previous: { title: "Previous frame", keys: ["ArrowLeft"], ...stepping(-1) },
  next: { title: "Next frame", keys: ["ArrowRight"], ...stepping(1) },
  tenBack: { title: "Ten frames back", keys: ["Shift+ArrowLeft"], ...stepping(-10) },
  tenOn: { title: "Ten frames on", keys: ["Shift+ArrowRight"], ...stepping(10) },
  first: { title: "First frame", keys: ["Home"], ...stepping(-Infinity) },
  last: { title: "Last frame", keys: ["End"], ...stepping(Infinity) },
  trackBackwards: { title: "Track backwards", keys: ["B"], enabled: canTrack, run: track(true) },
  trackForwards: { title: "Track forwards", keys: ["T"], enabled: canTrack, run: track(false) },
  play: { title: "Play, pause or stop", keys: ["Space"], run: playOrStop },
  stop: { title: "Stop tracking", keys: ["S"], enabled: isRunning, run: stop },
  previousDoubt: { title: "Previous doubtful frame", keys: ["Shift+D"], ...doubting("before") },
  nextDoubt: { title: "Next doubtful frame", keys: ["D"], ...doubting("after") },
  sheet: { title: "Contact sheet", keys: ["C"], enabled: isSelected, run: openSheet },
  check: { title: "Check backwards", keys: ["V"], enabled: () => hasTargets() && !isRunning(), run: () => watched("check") },
  previousKeyframe: { title: "Previous keyframe", keys: [","], enabled: isSelected, run: () => toKeyframe(-1) },
  nextKeyframe: { title: "Next keyframe", keys: ["."], enabled: isSelected, run: () => toKeyframe(1) },
  stretchStart: { title: "Start a stretch here", keys: ["I"], run: () => setStretch(store.stretch?.[1], Math.max) },
  stretchEnd: { title: "End the stretch here", keys: ["O"], run: () => setStretch(store.stretch?.[0], Math.min) },
  absent: { title: "Mark absent or present", keys: ["A"], enabled: isSelected, run: mark },
  keyframe: {
    title: "Make or remove a keyframe",
    keys: ["K"],
    enabled: () => selectedResult()?.visible || selectedResult()?.keyframe,
    run: toggleKeyframe,
    refuse: () => notify("The target has no sure box in this frame to keep. Draw one."),
  },
  move: { title: "Move the box", ...nudging("Ctrl+", (step) => [...step, 0, 0]) },
  resize: { title: "Resize the box", ...nudging("Ctrl+Shift+", (step) => [0, 0, ...step]) },
  newTarget: { title: "New target", keys: ["N"], run: () => update({ selected: null }) },
  nextTarget: { title: "Select the next target", keys: ["ArrowDown"], enabled: hasTargets, run: nextTarget },
  undo: { title: "Undo", keys: ["Ctrl+Z"], ...travelling("undo", "canUndo") },
  redo: { title: "Redo", keys: ["Ctrl+Shift+Z", "Ctrl+Y"], ...travelling("redo", "canRedo") },
  zoomOut: { title: "Zoom out", keys: ["-"], ...zooming(1 / 1.5) },
  zoomIn: { title: "Zoom in on the target", keys: ["+", "="], ...zooming(1.5) },
  fit: { title: "Fit the frame", keys: ["0"], run: fit },
  continue: { title: "Continue what is unfinished", keys: ["U"], enabled: canContinue, run: () => watched("continue") },
  cancel: { title: "Cancel or stop", keys: ["Escape"], atOnce: true, run: cancel },
  export: { title: "Export", keys: ["E"], enabled: hasTargets, run: openExports },
  help: { title: "Shortcuts", keys: ["?"], run: () => byId("help-dialog").showModal() },
};

export const isEnabled = (action) => Boolean(store.frame && (!action.enabled || action.enabled()));

// The chosen stretch, or else the absence or the frame under the playhead.
export function markable() {
  const [first, last] = store.stretch ?? absenceAt(store.wanted) ?? [store.wanted, store.wanted];
  return { first, last, absent: !(absenceAt(first)?.[1] >= last) };
}

function mark() {
  const fields = { target: store.selected, ...markable() };
  update({ stretch: null });
  return command("mark", fields);
}

function setStretch(otherEnd = store.wanted, keep) {
  update({ stretch: [store.wanted, keep(otherEnd, store.wanted)].sort((a, b) => a - b) });
}

function playOrStop() {
  if (store.playing) return update({ playing: false });
  return isRunning() && store.watching ? stop() : play();
}

function cancel() {
  if (cancelDrag()) return;
  if (isRunning()) stop();
  else update({ stretch: null, playing: false, selected: store.selected ?? store.work.targets[0]?.id ?? null });
}

// A target that comes back is selected.
async function travel(name) {
  const before = store.work.targets.map((target) => target.id);
  const returned = (await command(name)).targets.find((target) => !before.includes(target.id));
  if (returned) update({ selected: returned.id });
}

async function toDoubt(side) {
  const found = await get(`doubt/${side}/${store.wanted}/${store.selected ?? 0}`);
  if (!found) return notify("No frame is doubtful. Check backwards and the contact sheet can find more.");
  update({ selected: found.target });
  return goTo(found.frame);
}

function toKeyframe(direction) {
  const ahead = targetOf(store.selected).keyframes.filter((frame) => (frame - store.wanted) * direction > 0);
  if (ahead.length) goTo(ahead.at(direction > 0 ? 0 : -1));
}

function toggleKeyframe() {
  const { target, keyframe } = selectedResult();
  return command(keyframe ? "remove-keyframe" : "keep", { target, frame: store.frame.number });
}

function nextTarget() {
  const ids = store.work.targets.map((target) => target.id);
  update({ selected: ids[(ids.indexOf(store.selected) + 1) % ids.length] });
}
