// Tying the actions to their buttons and keys.

import { ACTIONS, isEnabled } from "./actions.js";
import { store, watch } from "./store.js";
import { byId, element, onPress } from "./tools.js";
import { commandsAnswered } from "./work.js";

const KEY_SIGNS = { ArrowLeft: "←", ArrowRight: "→", ArrowUp: "↑", ArrowDown: "↓", Escape: "Esc" };
const keyText = (action) => action.hint ?? action.keys[0].replace(/Arrow\w+|Escape/, (name) => KEY_SIGNS[name]);

export function startBindings() {
  for (const button of document.querySelectorAll("[data-action]")) {
    const action = ACTIONS[button.dataset.action];
    button.title = `${action.title} (${keyText(action)})`;
    if (button.classList.contains("keyed")) button.append(element("kbd", keyText(action)));
    onPress(button, () => perform(action), action);
    watch(["work", "frame", "selected"], () => (button.disabled = !isEnabled(action)));
  }
  for (const button of document.querySelectorAll("[data-close]")) {
    button.addEventListener("click", () => button.closest("dialog").close());
  }
  for (const action of Object.values(ACTIONS)) {
    byId("shortcuts").append(element("div", element("dt", action.title), element("dd", element("kbd", keyText(action)))));
  }
  document.addEventListener("keydown", press);
}

// An action is meant for the work as the edits before it will leave it.
async function perform(action, key) {
  if (store.pending && !action.atOnce) await commandsAnswered();
  return isEnabled(action) ? action.run(key) : action.refuse?.();
}

function press(event) {
  const key = keyName(event);
  const isForControl =
    event.target.matches("[type=text], [type=number]") ||
    (event.target.matches("button, input") && key === "Space") ||
    (event.target.matches("[type=range]") && /Arrow|Home|End/.test(key));
  const action = Object.values(ACTIONS).find((each) => each.keys.includes(key));
  if (!action || isForControl || event.altKey || document.querySelector("dialog[open]")) return;
  event.preventDefault();
  if (!event.repeat || action.repeats) perform(action, key);
}

function keyName({ key = "", shiftKey, ctrlKey, metaKey }) {
  const name = key === " " ? "Space" : key.length === 1 ? key.toUpperCase() : key;
  const isShifted = shiftKey && /^[A-Z]/.test(name); // for a sign, Shift is part of typing it
  return `${ctrlKey || metaKey ? "Ctrl+" : ""}${isShifted ? "Shift+" : ""}${name}`;
}
