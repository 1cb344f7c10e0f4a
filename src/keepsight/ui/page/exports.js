// The export dialog: choosing a format, what to know before it is written, and the writing's progress.

import { get } from "./api.js";
import { goTo } from "./player.js";
import { store, update, watch } from "./store.js";
import { byId, coalesced, element, onPress } from "./tools.js";
import { command } from "./work.js";

const MOST_STRETCHES = 200; // listed at once; the next ones follow as these are put right
const dialog = byId("export-dialog");
let chosen;
let awaited = null; // the number of the export that this tab asked for

export function startExports() {
  for (const format of store.video.formats) {
    const radio = Object.assign(element("input"), { type: "radio", name: "format", checked: !chosen });
    chosen ??= format;
    byId(format.video ? "video-formats" : "track-formats").append(element("label", radio, format.title));
    radio.addEventListener("change", () => {
      chosen = format;
      byId("export-target").value = ""; // the one target of a crop must not carry over into a blur
      showOptions();
    });
  }
  byId("export-target").addEventListener("change", preview);
  onPress(byId("export-write"), write);
  onPress(byId("export-cancel"), () => command("cancel-export"));
  watch(["work"], showProgress);
}

export function openExports() {
  const before = byId("export-target").value;
  const options = [{ label: "All targets", id: "" }, ...store.work.targets];
  byId("export-target").replaceChildren(
    ...options.map(({ label, id }) => new Option(label, id, false, String(id) === before)),
  );
  dialog.showModal();
  return showOptions();
}

const chosenTarget = () => Number(byId("export-target").value) || null;

function showOptions() {
  const [targets, isCrop] = [byId("export-target"), chosen.name === "cropped"];
  targets.options[0].disabled = isCrop;
  if (isCrop && !chosenTarget()) targets.value = store.selected ?? store.work.targets[0].id;
  byId("export-aspect").parentElement.hidden = !isCrop;
  byId("export-images").parentElement.hidden = !chosen.images;
  byId("export-title").textContent = chosen.title;
  return preview();
}

const preview = coalesced(async () => {
  byId("export-preview").ariaBusy = "true";
  showProgress();
  const { missing, blurs, numbers } = await get(`exports/${chosen.name}/${chosenTarget() ?? 0}`);
  fillList("export-missing", missing, (sentence) => element("li", sentence));
  fillList("export-blurs", blurs.slice(0, MOST_STRETCHES), blurRow);
  fillList("export-numbers", numbers, (cells) => element("tr", ...cells.map((cell) => element("td", cell))));
  byId("export-write").textContent = missing.length ? "Export anyway" : "Export";
  byId("export-preview").ariaBusy = "false";
  showProgress();
});

function fillList(id, items, makeRow) {
  byId(id).replaceChildren(...items.map(makeRow));
  byId(id).closest("section").hidden = !items.length;
}

function blurRow({ target, label, first, last, reason }) {
  const [show, mark] = [element("button", "Show"), element("button", "Mark absent")];
  onPress(show, () => {
    dialog.close();
    update({ selected: target, stretch: [first, last] });
    return goTo(first);
  });
  onPress(mark, () => command("mark", { target, first, last, absent: true }).then(preview));
  const frames = first === last ? `Frame ${first}` : `Frames ${first} to ${last}`;
  return element("li", element("span", `${frames}: “${label}” is ${reason}`), show, mark);
}

async function write() {
  const [images, aspect] = [chosen.images && byId("export-images").checked, byId("export-aspect").value || null];
  awaited = (await command("export", { format: chosen.name, target: chosenTarget(), images, aspect })).export.number;
  showProgress();
}

function showProgress() {
  const { number, running, done, total, file, problem } = store.work.export ?? {};
  for (const id of ["export-progress", "export-cancel"]) byId(id).hidden = !running;
  byId("export-write").disabled = Boolean(running) || byId("export-preview").ariaBusy === "true";
  if (total) byId("export-progress").value = done / total;
  else byId("export-progress").removeAttribute("value");
  Object.assign(byId("export-problem"), { textContent: problem ?? "", hidden: !problem });
  const link = Object.assign(byId("export-file"), { textContent: file ?? "", download: file ?? "", hidden: !file });
  link.href = `api/downloads/${number}`;
  if (file && number === awaited) {
    awaited = null;
    link.click();
  }
}
