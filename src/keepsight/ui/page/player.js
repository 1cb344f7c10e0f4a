// The playhead: loading the frame that it points at, and playing.

import { get, request } from "./api.js";
import { store, update } from "./store.js";
import { clamp, coalesced, sleep } from "./tools.js";

let held = false;

// Scrubbing skips the frames that it has passed meanwhile.
export const loadFrame = coalesced(async () => {
  const number = store.wanted;
  const fetchPicture = async () => createImageBitmap(await (await request(`frames/${number}/picture`)).blob());
  const old = store.frame;
  const [frame, picture] = await Promise.all([
    get(`frames/${number}`),
    old?.number === number ? old.picture : fetchPicture(),
  ]);
  const isWelcome = !held || old?.number === number;
  if (isWelcome) update({ frame: { ...frame, picture } });
  if (picture !== old?.picture) (isWelcome ? old?.picture : picture)?.close();
});

export function show(number) {
  update({ wanted: clamp(Math.round(number), 0, store.video.length - 1) });
  return loadFrame();
}

// The user takes the playhead over.
export function goTo(number) {
  update({ playing: false, watching: false });
  return show(number);
}

// While a box is being dragged, the picture under it must stay.
export function hold(on) {
  held = on;
  if (on) goTo(store.frame.number);
}

export async function play() {
  const last = store.video.length - 1;
  const playing = Symbol("this playback");
  update({ playing, watching: false });
  try {
    if (store.wanted === last) await show(0);
    let due = performance.now();
    while (store.playing === playing && store.wanted < last) {
      const before = store.frame.time;
      await show(store.wanted + 1);
      due = Math.max(due + 1000 * clamp(store.frame.time - before, 0, 1), performance.now());
      await sleep(due - performance.now());
    }
  } finally {
    if (store.playing === playing) update({ playing: false });
  }
}
