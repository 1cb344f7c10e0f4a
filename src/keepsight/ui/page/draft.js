// A box on its way to being a keyframe: dragged, nudged or typed.

import { editable } from "./fields.js";
import { goTo } from "./player.js";
import { selectedBox, store, update, watch } from "./store.js";
import { byId } from "./tools.js";
import { command } from "./work.js";

const SMALLEST_SIDE = 1;
let nudged = null;

export function setDraft(box, { target = store.selected, frame = store.frame.number } = {}) {
  update({ draft: { target, frame, box } });
}

export async function saveDraft(draft = store.draft) {
  try {
    await command("draw", draft);
  } finally {
    if (store.draft === draft) update({ draft: null });
  }
}

// `change` is added to x, y, w and h. It is saved when the key comes up, so holding a key is one step to undo.
export function nudge(change) {
  goTo(store.frame.number);
  const box = selectedBox().map((value, place) => value + change[place]);
  if (Math.min(box[2], box[3]) < SMALLEST_SIDE) return;
  setDraft(box);
  nudged = store.draft;
}

function saveNudges() {
  if (nudged) saveDraft(nudged);
  nudged = null;
}

export function startDrafts() {
  for (const type of ["keyup", "blur"]) addEventListener(type, saveNudges);
  let typed; // where there is no box, the numbers so far
  watch(["wanted", "selected"], () => (typed = Array(4).fill(null)));
  for (const [place, input] of byId("numbers").querySelectorAll("input").entries()) {
    const shown = () => (selectedBox() ?? typed)[place]?.toFixed(1) ?? "";
    const refresh = editable(input, shown, () => {
      const [where, before] = [{ target: store.selected, frame: store.frame.number }, selectedBox() ?? typed];
      return async (text) => {
        if (text === "") return;
        const box = before.with(place, Number(text));
        if (box.includes(null)) return (typed = box);
        setDraft(box, where);
        await saveDraft();
      };
    });
    input.addEventListener("focus", () => store.frame && goTo(store.frame.number));
    watch(["frame", "selected", "draft"], refresh);
  }
}
