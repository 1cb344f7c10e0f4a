// The export dialog.

import { request } from "./api.js";
import { store } from "./store.js";
import { byId, element, notify } from "./tools.js";

export function startExports() {
  for (const format of store.video.formats) {
    const button = byId("formats").appendChild(element("button", format.title));
    button.addEventListener("click", () => download(format));
  }
}

async function download({ name, images }) {
  const withImages = images && byId("with-images").checked;
  byId("export-dialog").close();
  if (withImages) notify("Writing the frames. The download starts when they are done.");
  const response = await request(`exports/${name}${withImages ? "?images" : ""}`);
  const href = URL.createObjectURL(await response.blob());
  const stem = store.video.name.replace(/\.\w+$/, "");
  Object.assign(element("a"), { href, download: `${stem}-${name}${response.headers.get("X-Suffix")}` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
