// Sending commands, and keeping up with the server's work and its run.

import { get, post } from "./api.js";
import { loadFrame, show } from "./player.js";
import { store, update } from "./store.js";
import { coalesced, notify, sleep } from "./tools.js";

const POLL_MILLISECONDS = 40;
let queue = Promise.resolve();

// One at a time, so that an old answer never replaces a newer one.
function inTurn(ask) {
  const answer = queue.then(ask).then(accept);
  queue = answer.catch(() => {});
  return answer;
}

function accept(work) {
  const ids = work.targets.map((target) => target.id);
  const isLost = !store.work || (store.selected !== null && !ids.includes(store.selected));
  const hasReturned = store.work?.targets.length === 0;
  if (work.problem && work.problem !== store.work?.problem) notify(work.problem);
  update({ work, selected: work.target ?? (isLost || hasReturned ? (ids[0] ?? null) : store.selected) });
  return work;
}

export const loadWork = () => inTurn(() => get("state"));

export const keepUp = coalesced(async () => {
  for (let running = true; running; ) {
    const work = await loadWork();
    await (store.watching && work.reached !== null ? show(work.reached) : loadFrame());
    running = work.running;
    if (running) await sleep(store.watching ? POLL_MILLISECONDS : 5 * POLL_MILLISECONDS);
  }
});

// With `watching`, the playhead follows the run that the command starts.
export async function command(name, fields = {}, { watching = false } = {}) {
  update({ pending: store.pending + 1, playing: false, watching: name === "stop" && store.watching });
  try {
    await inTurn(() => post(`commands/${name}`, fields));
    if (watching) update({ watching });
    await loadFrame();
  } finally {
    update({ pending: store.pending - 1 });
    keepUp();
  }
}
