// The text and the small controls around the picture.

import { markable } from "./actions.js";
import { goTo } from "./player.js";
import { absenceAt, selectedResult, store, update, watch } from "./store.js";
import { byId } from "./tools.js";
import { command } from "./work.js";

export function startPanels() {
  const { name, width, height, rate, length, work } = store.video;
  document.title = `${name} – keepsight`;
  byId("video-name").textContent = name;
  byId("video-facts").textContent = `${width} × ${height} · ${Number(rate.toFixed(2))} fps`;
  byId("status").title = `Work is kept in ${work}`;
  byId("frame").max = length - 1;
  onChange("frame", ({ valueAsNumber }) => goTo(Number.isNaN(valueAsNumber) ? store.wanted : valueAsNumber));
  onChange("masks", ({ checked }) => command("masks", { on: checked }));
  byId("threshold").addEventListener("input", ({ target }) => update({ threshold: target.value / 100 }));
  byId("threshold").addEventListener("pointerup", ({ target }) => target.blur());

  watch(["threshold"], () => (byId("threshold-text").value = store.threshold.toFixed(2)));
  watch(["playing"], () => byId("play-icon").setAttribute("href", store.playing ? "#i-pause" : "#i-play"));
  watch(["work", "pending", "offline"], showStatus);
  watch(["work", "selected"], showHint);
  watch(["frame"], showPosition);
  watch(["frame", "work", "selected", "stretch", "threshold"], showResult);
}

// The control then hands the keys back to the page.
function onChange(id, callback) {
  byId(id).addEventListener("change", ({ target }) => {
    callback(target);
    target.blur();
  });
}

function showStatus() {
  const busy = store.pending ? "Saving" : store.work.running ? "Tracking" : null;
  byId("status").textContent = store.offline ? "Not connected" : (busy ?? "Saved");
  byId("status").dataset.kind = store.offline ? "broken" : busy ? "busy" : "saved";
  if (!store.pending) byId("masks").checked = store.work.masks;
}

function showHint() {
  const text = store.work.targets.length ? "Drag a box around the new target" : "Drag a box around what you want to track";
  Object.assign(byId("hint"), { textContent: text, hidden: store.selected !== null });
}

function showPosition() {
  if (!store.frame) return;
  const { number, time } = store.frame;
  const clock = new Date(Math.round(1000 * time)).toISOString().slice(time < 3600 ? 14 : 11, 23);
  if (document.activeElement !== byId("frame")) byId("frame").value = number;
  byId("position").textContent = `of ${store.video.length - 1} · ${clock}`;
}

function showResult() {
  const result = selectedResult();
  const [text, kind] = verdict(result);
  Object.assign(byId("verdict"), { textContent: text }).dataset.kind = kind;
  for (const [place, cell] of byId("numbers").querySelectorAll("dd").entries()) {
    cell.textContent = result && !result.absent ? result.box[place].toFixed(1) : "–";
  }
  const { first, last, absent } = markable();
  const frames = first === last ? "" : ` ${first}–${last}`;
  byId("absent-text").textContent = `Mark${frames} ${absent ? "absent" : "present"}`;
  byId("keyframe-text").textContent = result?.keyframe ? "Remove this keyframe" : "Make this a keyframe";
}

function verdict(result) {
  if (absenceAt(store.frame?.number)) return ["marked absent"];
  if (!result) return [store.selected === null ? "" : "not tracked"];
  if (result.keyframe) return ["keyframe"];
  if (!result.visible) return ["lost", "lost"];
  return [`score ${result.score.toFixed(2)}`, result.score < store.threshold ? "doubtful" : "good"];
}
