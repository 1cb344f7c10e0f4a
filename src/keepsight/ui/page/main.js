// Starting the page.

import { get } from "./api.js";
import { startBindings } from "./bindings.js";
import { startExports } from "./exports.js";
import { startPanels } from "./panels.js";
import { show } from "./player.js";
import { startStage } from "./stage.js";
import { store, update, watch } from "./store.js";
import { startTargets } from "./targets.js";
import { startTimeline } from "./timeline.js";
import { notify } from "./tools.js";
import { keepUp, loadWork } from "./work.js";

// Every failed request ends here.
addEventListener("unhandledrejection", (event) => {
  event.preventDefault();
  notify(event.reason.message);
});

async function start() {
  update({ video: await get("setup") });
  await loadWork();
  const frame = Number(sessionStorage.getItem(store.video.fingerprint) ?? store.work.targets[0]?.keyframes[0] ?? 0);
  for (const part of [startStage, startTimeline, startTargets, startPanels, startExports, startBindings]) part();
  if (store.video.damage) notify(`${store.video.damage}. Only the frames before that are shown.`);
  watch(["wanted"], () => sessionStorage.setItem(store.video.fingerprint, store.wanted));
  addEventListener("focus", keepUp); // another tab may have changed the work
  await show(frame);
  await keepUp();
}

start();
