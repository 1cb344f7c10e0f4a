// Drawing the timeline: a ruler, and for each target its scores, doubts, unfinished stretches, absences and keyframes.

import { store } from "./store.js";
import { freshContext, themeColor } from "./tools.js";

export const GUTTER = 104; // for the targets' names
export const RULER = 24;
export const LANE = 36;
const BAR = LANE - 6;

// `view` is the range of frames shown. `scores` may be of an earlier view, so it carries its own.
export function drawLanes(canvas, view, scores) {
  canvas.style.height = `${RULER + LANE * Math.max(store.work.targets.length, 1)}px`;
  const context = freshContext(canvas);
  const [width, height] = [canvas.clientWidth - GUTTER, canvas.clientHeight];
  const theme = Object.fromEntries(
    ["ground", "text", "quiet", "doubtful", "suspect", "lost", "absent"].map((name) => [name, themeColor(name)]),
  );
  const xOf = (frame) => GUTTER + ((frame - view.first) / view.count) * width;
  const paint = (color, alpha = 1) => Object.assign(context, { fillStyle: color, globalAlpha: alpha });
  const fillFrames = (first, stop, top, tall) => {
    const left = Math.round(xOf(first));
    context.fillRect(left, top, Math.max(Math.round(xOf(stop)) - left, 1), tall);
  };

  function drawLane(target, top) {
    const bins = scores?.targets[target.id] ?? [];
    const frameOf = (bin) => scores.first + (bin * scores.count) / scores.bins;
    for (const [bin, score, visible] of bins) {
      const [first, stop] = [bin, bin + 1].map(frameOf);
      const color = !visible ? theme.lost : score < store.threshold ? theme.doubtful : target.color;
      const tall = visible ? Math.max(score * BAR, 2) : BAR;
      paint(color, color === target.color ? 0.3 : 0.8);
      fillFrames(first, stop, top + BAR - tall, tall);
      paint(color);
      fillFrames(first, stop, top + BAR - tall, 2);
    }
    paint(theme.suspect);
    for (const [bin] of bins.filter(([, , , suspect]) => suspect)) {
      const x = Math.round(xOf(frameOf(bin + 0.5)));
      context.fill(new Path2D(`M${x - 5} ${top}h10l-4 7v${BAR - 7}h-2v${7 - BAR}z`));
    }
    paint(hatching(context, theme.quiet));
    for (const [first, last] of target.unfinished) fillFrames(first, last + 1, top, BAR);
    paint(theme.absent, 0.8);
    for (const [first, last] of target.absences) fillFrames(first, last + 1, top, BAR);
    for (const frame of target.keyframes) {
      const [x, y] = [xOf(frame + 0.5), top + BAR / 2];
      const diamond = new Path2D(`M${x - 6} ${y}l6 -6l6 6l-6 6z`);
      Object.assign(context, { strokeStyle: theme.ground, lineWidth: 2, globalAlpha: 1 }).stroke(diamond);
      paint(theme.text).fill(diamond);
    }
  }

  function drawRuler() {
    const least = Math.max((view.count * 70) / width, 1);
    const step = [1, 2, 5, 10].map((digit) => digit * 10 ** Math.floor(Math.log10(least))).find((each) => each >= least);
    for (let frame = Math.ceil(view.first / step) * step; frame < view.first + view.count; frame += step) {
      paint(theme.quiet, 0.5).fillRect(Math.round(xOf(frame + 0.5)), 6, 1, RULER - 10);
      paint(theme.quiet).fillText(frame, xOf(frame + 0.5) + 5, 12);
    }
  }

  for (const [place, target] of (store.work.targets.length ? store.work.targets : [null]).entries()) {
    const top = RULER + place * LANE;
    paint(theme.ground).fillRect(GUTTER, top, width, BAR);
    if (target) {
      paint(target.color).fillRect(0, top + 7, 3, BAR - 14);
      paint(target.id === store.selected ? theme.text : theme.quiet);
      context.fillText(shortened(context, target.label, GUTTER - 22), 11, top + BAR / 2);
    }
  }
  context.clip(new Path2D(`M${GUTTER} 0h${width}v${height}h${-width}z`));
  drawRuler();
  store.work.targets.forEach((target, place) => drawLane(target, RULER + place * LANE));
  if (store.stretch) {
    paint(theme.text, 0.22);
    fillFrames(store.stretch[0], store.stretch[1] + 1, 0, height - 6);
  }
  const x = Math.round(xOf(store.wanted + 0.5));
  paint(theme.text).fill(new Path2D(`M${x - 6} 0h12v6l-5 6V${height - 3}h-2V12l-5 -6z`));
}

function hatching(context, color) {
  const tile = new OffscreenCanvas(8, 8);
  Object.assign(tile.getContext("2d"), { strokeStyle: color }).stroke(new Path2D("M0 8L8 0"));
  return context.createPattern(tile, "repeat");
}

function shortened(context, text, width) {
  const letters = [...text].slice(0, 40);
  while (context.measureText(letters.join("")).width > width) letters.splice(-2, 2, "…");
  return letters.join("");
}
