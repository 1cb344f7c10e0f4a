// Fields that show the work and change it.

// `shown` gives the text. `begin` is called when typing begins, and gives the function that saves what was typed, so
// the text goes to the target and the frame that it was meant for. What was not typed is never saved: it may be stale.
// Gives the function that brings the field up to date.
export function editable(input, shown, begin) {
  let save = null;
  let saving = 0;

  function refresh() {
    if (!save && !saving && input.value !== shown()) input.value = shown();
  }

  async function finish() {
    const typed = save;
    save = null;
    saving += 1;
    try {
      await typed?.(input.value);
    } finally {
      saving -= 1;
      refresh();
    }
  }

  input.addEventListener("focus", () => input.select());
  input.addEventListener("input", () => (save ??= begin()));
  input.addEventListener("change", finish);
  input.addEventListener("blur", finish);
  input.addEventListener("keydown", ({ key, isComposing }) => {
    if (isComposing || !["Escape", "Enter"].includes(key)) return;
    if (key === "Escape") save = null;
    finish();
    leaveFields();
  });
  return refresh;
}

// The keys go back to the page. A selection that is left behind in a field would still take what is typed.
export function leaveFields() {
  document.activeElement?.blur();
  getSelection().removeAllRanges();
}
