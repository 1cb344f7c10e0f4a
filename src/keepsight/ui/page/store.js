// All that the page knows. Other modules change it through `update` and redraw in `watch`.

export const store = {
  video: null, // what stays the same: size, length, formats
  work: null, // targets, history, the run and the export, as the server last told them
  frame: null, // on the screen: number, time, results and picture, which always belong together
  wanted: 0, // the playhead, which may be ahead of `frame` while that loads
  selected: null, // a target's id; with none, the next box starts a new target
  draft: null, // a box that the server does not have yet: target, frame and box
  stretch: null, // [first, last], chosen on the timeline
  threshold: 0.5, // the level of doubt, which is ahead of the saved one while its slider is dragged
  playing: false,
  watching: false, // the playhead follows the run
  pending: 0, // commands on their way
  offline: false,
};

const watchers = [];

export function update(changes) {
  const changed = Object.keys(changes).filter((name) => store[name] !== changes[name]);
  Object.assign(store, changes);
  for (const { names, callback } of watchers) {
    if (names.some((name) => changed.includes(name))) callback();
  }
}

export function watch(names, callback) {
  watchers.push({ names, callback });
  callback();
}

export const targetOf = (id) => store.work.targets.find((target) => target.id === id);
export const selectedResult = () => store.frame?.results.find((result) => result.target === store.selected);
export const absenceAt = (frame) =>
  targetOf(store.selected)?.absences.find(([first, last]) => first <= frame && frame <= last);

export const shownDraft = () => (store.draft?.frame === store.frame?.number ? store.draft : null);

// The selected target's box as the user sees it, if there is one.
export function selectedBox() {
  if (shownDraft()?.target === store.selected) return store.draft.box;
  const result = selectedResult();
  return result && !result.absent ? result.box : undefined;
}
