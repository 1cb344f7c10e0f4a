// The text and the small controls around the picture.

import { markable } from "./actions.js";
import { editable, leaveFields } from "./fields.js";
import { goTo } from "./player.js";
import { absenceAt, selectedResult, store, update, watch } from "./store.js";
import { byId } from "./tools.js";
import { command } from "./work.js";

const DOUBTS = {
  place: "sudden jump",
  size: "sudden change of size",
  appearance: "sudden change of look",
  backwards: "backward pass differs",
};

export function startPanels() {
  const { name, width, height, rate, length, work } = store.video;
  document.title = `${name} – keepsight`;
  byId("video-name").textContent = name;
  byId("video-facts").textContent = `${width} × ${height} · ${Number(rate.toFixed(2))} fps`;
  byId("status").title = `Work is kept in ${work}`;
  byId("frame").max = length - 1;
  watch(["wanted"], editable(byId("frame"), () => String(store.wanted), () => (text) => text && goTo(Number(text))));
  byId("masks").addEventListener("change", ({ target }) => {
    command("masks", { on: target.checked });
    leaveFields();
  });
  const slider = byId("threshold");
  slider.addEventListener("input", () => update({ threshold: slider.value / 100 }));
  slider.addEventListener("change", () => command("doubt-level", { percent: slider.valueAsNumber }));
  slider.addEventListener("pointerup", leaveFields);

  watch(["threshold"], () => {
    slider.value = 100 * store.threshold;
    byId("threshold-text").value = store.threshold.toFixed(2);
  });
  watch(["playing"], () => byId("play-icon").setAttribute("href", store.playing ? "#i-pause" : "#i-play"));
  watch(["work", "pending", "draft", "offline"], showStatus);
  watch(["work", "selected"], showHint);
  watch(["frame"], showPosition);
  watch(["frame", "work", "selected", "stretch", "threshold"], showResult);
}

function showStatus() {
  const { activity, targets, masks, export: exporting } = store.work;
  const left = targets.flatMap((target) => target.unfinished).reduce((sum, [first, last]) => sum + last - first + 1, 0);
  const [text, kind] = [
    store.offline && ["Not connected", "broken"],
    (store.pending || store.draft) && ["Saving", "busy"],
    activity && [activity === "tracking" ? "Tracking" : "Checking", "busy"],
    exporting?.running && ["Exporting", "busy"],
    left && [`Unfinished: ${left} frame${left === 1 ? "" : "s"} to do`, "busy"],
    ["Saved", "saved"],
  ].find(Boolean);
  Object.assign(byId("status"), { textContent: text }).dataset.kind = kind;
  document.querySelector("[data-action=continue]").hidden = !left || Boolean(activity);
  if (!store.pending) byId("masks").checked = masks;
}

function showHint() {
  const text = store.work.targets.length ? "Drag a box around a new target" : "Drag a box around what you want to track";
  Object.assign(byId("hint"), { textContent: text, hidden: store.selected !== null });
}

function showPosition() {
  if (!store.frame) return;
  const { time } = store.frame;
  const clock = new Date(Math.round(1000 * time)).toISOString().slice(time < 3600 ? 14 : 11, 23);
  byId("position").textContent = `of ${store.video.length - 1} · ${clock}`;
}

function showResult() {
  const result = selectedResult();
  const [text, kind] = store.selected === null ? [""] : absenceAt(store.frame?.number) ? ["marked absent"] : verdict(result);
  Object.assign(byId("verdict"), { textContent: text }).dataset.kind = kind;
  const { first, last, absent } = markable();
  const frames = first === last ? "" : ` ${first}–${last}`;
  byId("absent-text").textContent = `Mark${frames} ${absent ? "absent" : "present"}`;
  byId("keyframe-text").textContent = result?.keyframe ? "Remove this keyframe" : "Make this a keyframe";
}

// Words for a result, and the kind that gives their colour.
export function verdict(result) {
  if (!result) return ["not tracked"];
  if (result.keyframe) return ["keyframe"];
  if (!result.visible) return ["lost", "lost"];
  if (result.doubt) return [DOUBTS[result.doubt], "suspect"];
  return [`score ${result.score.toFixed(2)}`, result.score < store.threshold ? "doubtful" : "good"];
}
