// A slider over the last minute, with marks for its moments and its signal breaks.

import { h, onChange, placeSpan, setAttributes, setChildren } from "../lib/dom.js";
import { formatDuration, pluralize } from "../lib/format.js";

/** A drag this close to a brief moment snaps to it, because two frames are narrower than a pixel. */
const SNAP_PIXELS = 8;

export function formatShownTime({ frames, duration: seconds }) {
  return seconds < 0.5 ? pluralize(frames, "frame") : formatDuration(seconds);
}

export function scrubber(player) {
  const marks = h("div.marks", { "aria-hidden": "true" });
  const slider = h("input", { type: "range", min: 0, max: 0, step: 0.001, "aria-label": "Time in the last minute" });
  const start = h("span");
  const readout = h("span.readout");
  const drawMarks = onChange((momentMap) =>
    setChildren(
      marks,
      momentMap.marks.map((mark) => momentMark(mark, momentMap)),
      breakMarks(momentMap),
    ),
  );

  slider.oninput = () => player.seek(snapToMoment(-slider.valueAsNumber, player.momentMap, slider.clientWidth));
  slider.onkeydown = (event) => {
    const direction = { ArrowLeft: -1, ArrowDown: -1, PageDown: -1, ArrowRight: 1, ArrowUp: 1, PageUp: 1 }[event.key];
    if (!direction || event.altKey || event.metaKey) return;
    event.preventDefault();
    if (event.key.startsWith("Page")) player.jump(direction);
    else if (event.shiftKey) player.skip(direction);
    else player.step(direction);
  };

  player.addEventListener("change", () => {
    const { momentMap, session, frame, ago } = player;
    const position = session ? `${ago.toFixed(2)} s back · frame ${frame + 1} of ${session.frames.length}` : "Live";
    const text = session?.marksAt(frame)[0]?.text?.slice(0, 200);
    setAttributes(slider, {
      min: -momentMap.seconds,
      disabled: !momentMap.seconds,
      "aria-valuetext": text ? `${position}: ${text}` : position,
    });
    slider.value = -ago;
    setChildren(start, momentMap.seconds > 0 && `−${formatDuration(momentMap.seconds)}`);
    setChildren(readout, session ? position : "Now");
    drawMarks(momentMap);
  });
  return h("div.scrubber", h("div.track", marks, slider), h("div.scale", start, readout));
}

function snapToMoment(ago, { seconds, marks }, width) {
  const snapSeconds = (SNAP_PIXELS * seconds) / width;
  const distance = (mark) => Math.abs(mark.clearest - ago);
  const near = marks.filter((mark) => mark.duration < 2 * snapSeconds && distance(mark) < snapSeconds);
  return near.sort((a, b) => distance(a) - distance(b))[0]?.clearest ?? ago;
}

function momentMark({ ago, duration }, { seconds }) {
  return placeSpan(h(duration < 1 ? "i.mark.brief" : "i.mark"), 1 - ago / seconds, Math.min(duration, ago) / seconds);
}

function breakMarks({ signal, seconds }) {
  return signal.map(({ ago }) => placeSpan(h("i.mark.break"), 1 - ago / seconds, 0));
}
