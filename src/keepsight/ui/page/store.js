// All that the page knows. Other modules change it through `update` and redraw in `watch`.

export const store = {
  video: null, // what stays the same: size, length, formats
  work: null, // targets, history and the run, as the server last told them
  frame: null, // on the screen: number, time, results and picture, which always belong together
  wanted: 0, // the playhead, which may be ahead of `frame` while that loads
  selected: null, // a target's id; with none, the next box starts a new target
  stretch: null, // [first, last], chosen on the timeline
  threshold: 0.5,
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
