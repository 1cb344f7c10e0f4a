// The list of targets.

import { store, targetOf, update, watch } from "./store.js";
import { byId } from "./tools.js";
import { command } from "./work.js";

const rows = new Map(); // kept between updates, so that typing in one is not disturbed

export function startTargets() {
  watch(["work", "selected"], () => {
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
      const name = row.querySelector("input");
      row.style.setProperty("--color", target.color);
      row.ariaCurrent = String(target.id === store.selected);
      if (name !== document.activeElement && !name.readOnly) name.value = target.label;
    }
    document.querySelector("[data-action=newTarget]").ariaPressed = String(store.selected === null);
  });
}

function makeRow(id) {
  const row = byId("target-row").content.firstElementChild.cloneNode(true);
  const name = row.querySelector("input");
  const restore = () => (name.value = targetOf(id)?.label ?? "");
  row.querySelector(".swatch").addEventListener("click", () => update({ selected: id }));
  row.querySelector(".remove").addEventListener("click", () => command("remove", { target: id }));
  name.addEventListener("focus", () => {
    name.select();
    update({ selected: id });
  });
  name.addEventListener("keydown", ({ key, isComposing }) => {
    if (key === "Escape") restore();
    if ((key === "Escape" || key === "Enter") && !isComposing) name.blur();
  });
  name.addEventListener("blur", async () => {
    if (!targetOf(id) || name.value === targetOf(id).label) return;
    name.readOnly = true;
    try {
      await command("rename", { target: id, label: name.value });
    } finally {
      name.readOnly = false;
      restore();
    }
  });
  return row;
}
