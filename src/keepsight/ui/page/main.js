// Starting the page.

import { get } from "./api.js";
import { startBindings } from "./bindings.js";
import { startDrafts } from "./draft.js";
import { startExports } from "./exports.js";
import { startPanels } from "./panels.js";
import { show } from "./player.js";
import { startSheet } from "./sheet.js";
import { startStage } from "./stage.js";
import { store, update, watch } from "./store.js";
import { startTargets } from "./targets.js";
import { startTimeline } from "./timeline.js";
import { notify } from "./tools.js";
import { followOtherTabs, keepUp, loadWork } from "./work.js";

// Every failed request ends here.
addEventListener("unhandledrejection", (event) => {
  event.preventDefault();
  notify(event.reason.message);
});

async function start() {
  update({ video: await get("setup") });
  await loadWork();
  const frame = Number(sessionStorage.getItem(store.video.fingerprint) ?? store.work.targets[0]?.keyframes[0] ?? 0);
  const parts = [startStage, startDrafts, startTimeline, startTargets, startPanels, startSheet, startExports, startBindings];
  for (const part of parts) part();
  if (store.video.damage) notify(store.video.damage);
  watch(["wanted"], () => sessionStorage.setItem(store.video.fingerprint, store.wanted));
  followOtherTabs();
  await show(frame);
  await keepUp();
}

start();
