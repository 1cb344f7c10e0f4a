// The contact sheet: the selected target's crops along its track.

import { get } from "./api.js";
import { verdict } from "./panels.js";
import { goTo } from "./player.js";
import { store, targetOf } from "./store.js";
import { byId, onPress } from "./tools.js";

const dialog = byId("sheet-dialog");
let shown = null; // the tiles on the sheet; an earlier sheet's pictures stop loading

export function startSheet() {
  onPress(byId("sheet-whole"), () => fill(0, store.video.length - 1));
  dialog.addEventListener("close", () => (shown = null));
}

export function openSheet() {
  byId("sheet").replaceChildren();
  dialog.showModal();
  return fill(...(store.stretch ?? [0, store.video.length - 1]));
}

async function fill(first, last) {
  const target = targetOf(store.selected);
  const tiles = await get(`sheet/${target.id}/${first}/${last}`);
  const isWhole = last - first + 1 === store.video.length;
  byId("sheet-title").textContent = isWhole ? target.label : `${target.label}, frames ${first} to ${last}`;
  byId("sheet-whole").hidden = isWhole;
  byId("sheet-empty").hidden = tiles.length > 0;
  const around = (place) => [tiles[place - 1]?.frame ?? first, tiles[place + 1]?.frame ?? last];
  const buttons = tiles.map((tile, place) => makeTile(tile, around(place)));
  byId("sheet").replaceChildren(...buttons);
  shown = tiles;
  // One by one and in order, which is how the server decodes a video fastest.
  for (const [place, { frame }] of tiles.entries()) {
    if (shown !== tiles || !dialog.open) return;
    const image = Object.assign(buttons[place].querySelector("img"), { src: `api/crops/${target.id}/${frame}` });
    await image.decode().catch(() => {});
  }
}

function makeTile(tile, neighbours) {
  const button = byId("tile").content.firstElementChild.cloneNode(true);
  const [text, kind] = verdict(tile);
  button.querySelector("span").textContent = `${tile.keyframe ? "◆ " : ""}${tile.frame}`;
  Object.assign(button, { title: text, ariaLabel: `Frame ${tile.frame}, ${text}` }).dataset.kind = kind;
  onPress(button, ({ shiftKey }) => {
    if (shiftKey) return fill(...neighbours);
    dialog.close();
    return goTo(tile.frame);
  });
  return button;
}
