// Small things that several modules need.

export const byId = (id) => document.getElementById(id);
export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
export const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
export const themeColor = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);

// Text goes in as text, never as markup.
export function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

// The second click of a double click counts only where the action `repeats`: it would undo the first, or land on
// whatever has moved under the pointer.
export function onPress(button, callback, { repeats = false } = {}) {
  button.addEventListener("click", (event) => {
    if (event.detail) button.blur(); // after a click, Space is for playing again
    if (repeats || event.detail < 2) callback(event);
  });
}

// A cleared context that draws in CSS pixels, sharp on any screen.
export function freshContext(canvas) {
  const [width, height] = [canvas.clientWidth, canvas.clientHeight].map((side) => Math.round(side * devicePixelRatio));
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  const context = canvas.getContext("2d");
  context.reset();
  context.scale(devicePixelRatio, devicePixelRatio);
  context.font = "12px system-ui, sans-serif";
  context.textBaseline = "middle";
  return context;
}

export function pointIn(canvas, event) {
  const { left, top } = canvas.getBoundingClientRect();
  return [event.clientX - left, event.clientY - top];
}

export const wheelFactor = (event) => Math.exp(-clamp(event.deltaY * (event.deltaMode ? 30 : 1), -120, 120) / 500);

// One call at a time. Calls made meanwhile come down to a single further one.
export function coalesced(task) {
  let busy = null;
  let again = false;
  async function drain() {
    try {
      while (again) {
        again = false;
        await task();
      }
    } finally {
      busy = null;
    }
  }
  return () => {
    again = true;
    return (busy ??= drain());
  };
}

let noticeTimer;

export function notify(message) {
  Object.assign(byId("notice"), { textContent: message, hidden: false });
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => (byId("notice").hidden = true), 3000 + 50 * message.length);
}
