// Sending commands, and keeping up with the server's work and its run.

import { get, post } from "./api.js";
import { loadFrame, show } from "./player.js";
import { store, update } from "./store.js";
import { coalesced, notify, sleep } from "./tools.js";

const POLL_MILLISECONDS = 40;
const BESIDE_THE_PICTURE = ["stop", "rename", "classify", "doubt-level"]; // the playhead goes on following the run
const otherTabs = new BroadcastChannel(location.pathname);
let queue = Promise.resolve();
let lastCommand = Promise.resolve();

// One at a time, so that an old answer never replaces a newer one.
function inTurn(ask) {
  const answer = queue.then(ask).then(accept);
  queue = answer.catch(() => {});
  return answer;
}

// No other target takes the place of a selected one that has gone, or the next box would overwrite its own.
function accept(work) {
  const ids = work.targets.map((target) => target.id);
  const selected = work.target ?? (store.work ? store.selected : ids[0]);
  const threshold = work.doubtLevel === store.work?.doubtLevel ? store.threshold : work.doubtLevel / 100;
  if (work.problem && work.problem !== store.work?.problem) notify(work.problem);
  update({ work, threshold, selected: ids.includes(selected) ? selected : null });
  return work;
}

export const loadWork = () => inTurn(() => get("state"));

export const keepUp = coalesced(async () => {
  for (let busy = true; busy; ) {
    const began = performance.now();
    const work = await loadWork();
    const pause = Math.max(POLL_MILLISECONDS, 4 * (performance.now() - began)); // the tracker comes first
    await (store.watching && work.reached !== null ? show(work.reached) : loadFrame());
    busy = work.activity || work.export?.running;
    if (busy) await sleep(store.watching ? pause : pause + 4 * POLL_MILLISECONDS);
  }
});

export function followOtherTabs() {
  otherTabs.addEventListener("message", keepUp);
  addEventListener("focus", keepUp); // another browser does not hear the channel
}

// With `watching`, the playhead follows the run that the command starts.
export function command(name, fields = {}, { watching = false } = {}) {
  async function send() {
    update({ pending: store.pending + 1, playing: false, watching: store.watching && BESIDE_THE_PICTURE.includes(name) });
    try {
      const work = await inTurn(() => post(`commands/${name}`, fields));
      otherTabs.postMessage(name);
      if (watching) update({ watching });
      await loadFrame();
      return work;
    } finally {
      update({ pending: store.pending - 1 });
      keepUp();
    }
  }
  return (lastCommand = send());
}

export async function commandsAnswered() {
  while (store.pending) await Promise.allSettled([lastCommand, sleep(0)]);
}
