// The list of targets, and the selected one's name and class.

import { editable } from "./fields.js";
import { store, targetOf, update, watch } from "./store.js";
import { byId, element, notify, onPress } from "./tools.js";
import { command } from "./work.js";

const rows = new Map(); // kept between updates, so that a click on one is not lost
let classes = null;

export function startTargets() {
  watch(["work", "selected"], showList);
  watch(["selected"], () => rows.get(store.selected)?.scrollIntoView({ block: "nearest" }));
  for (const [id, property, name] of [["name", "label", "rename"], ["class", "class", "classify"]]) {
    const shown = () => targetOf(store.selected)?.[property] ?? "";
    const refresh = editable(byId(id), shown, () => {
      const [target, before] = [store.selected, shown()];
      return (text) => text !== before && command(name, { target, text });
    });
    watch(["work", "selected"], () => {
      byId(id).disabled = store.selected === null;
      refresh();
    });
  }
}

function showList() {
  const list = byId("targets");
  for (const [id, row] of rows) {
    if (!targetOf(id)) {
      rows.delete(id);
      row.remove();
    }
  }
  for (const [place, target] of store.work.targets.entries()) {
    if (!rows.has(target.id)) rows.set(target.id, list.insertBefore(makeRow(target.id), list.children[place] ?? null));
    const row = rows.get(target.id);
    row.style.setProperty("--color", target.color);
    row.ariaCurrent = String(target.id === store.selected);
    row.querySelector(".name").textContent = target.label;
    row.querySelector(".class").textContent = target.class ?? "";
  }
  document.querySelector("[data-action=newTarget]").ariaPressed = String(store.selected === null);
  const used = [...new Set(store.work.targets.map((target) => target.class).filter(Boolean))];
  if (used.join("\n") !== classes) byId("classes").replaceChildren(...used.map((name) => element("option", name)));
  classes = used.join("\n");
}

function makeRow(id) {
  const row = byId("target-row").content.firstElementChild.cloneNode(true);
  onPress(row.querySelector(".choose"), () => update({ selected: id }));
  row.querySelector(".choose").addEventListener("dblclick", () => byId("name").focus());
  onPress(row.querySelector(".remove"), async () => {
    const { label } = targetOf(id);
    update({ selected: null });
    await command("remove", { target: id });
    notify(`“${label}” is removed. Ctrl+Z brings it back.`);
  });
  return row;
}
