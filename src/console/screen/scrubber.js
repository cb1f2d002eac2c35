// The last minute as a slider, with its moments and its breaks marked.

import { assign, fill, h, onChange, spanning } from "../lib/dom.js";
import { count, duration } from "../lib/format.js";

/** A drag that comes this near to a brief moment lands on it: two frames are narrower than a pixel. */
const SNAP_PIXELS = 8;

export function shownFor({ frames, duration: seconds }) {
  return seconds < 0.5 ? count(frames, "frame") : duration(seconds);
}

export function scrubber(player) {
  const marks = h("div.marks", { "aria-hidden": "true" });
  const slider = h("input", { type: "range", min: 0, max: 0, step: 0.001, "aria-label": "Time in the last minute" });
  const [start, readout] = [h("span"), h("span.readout")];
  const drawMarks = onChange((chart) => fill(marks, chart.marks.map((mark) => moment(mark, chart)), breaks(chart)));

  slider.oninput = () => player.seek(snapped(-slider.valueAsNumber, player.chart, slider.clientWidth));
  slider.onkeydown = (event) => {
    const direction = { ArrowLeft: -1, ArrowDown: -1, PageDown: -1, ArrowRight: 1, ArrowUp: 1, PageUp: 1 }[event.key];
    if (!direction || event.altKey || event.metaKey) return;
    event.preventDefault();
    if (event.key.startsWith("Page")) player.jump(direction);
    else if (event.shiftKey) player.skip(direction);
    else player.step(direction);
  };

  player.addEventListener("change", () => {
    const { chart, reel, frame, ago } = player;
    const place = reel ? `${ago.toFixed(2)} s back · frame ${frame + 1} of ${reel.frames.length}` : "Live";
    const text = reel?.marksAt(frame)[0]?.text?.slice(0, 200);
    assign(slider, { min: -chart.seconds, disabled: !chart.seconds, "aria-valuetext": text ? `${place}: ${text}` : place });
    slider.value = -ago;
    fill(start, chart.seconds > 0 && `−${duration(chart.seconds)}`);
    fill(readout, reel ? place : "Now");
    drawMarks(chart);
  });
  return h("div.scrubber", h("div.track", marks, slider), h("div.scale", start, readout));
}

function snapped(ago, { seconds, marks }, width) {
  const reach = (SNAP_PIXELS * seconds) / width;
  const distance = (mark) => Math.abs(mark.clearest - ago);
  const near = marks.filter((mark) => mark.duration < 2 * reach && distance(mark) < reach);
  return near.sort((a, b) => distance(a) - distance(b))[0]?.clearest ?? ago;
}

function moment({ ago, duration: shown }, { seconds }) {
  return spanning(h(shown < 1 ? "i.mark.brief" : "i.mark"), 1 - ago / seconds, Math.min(shown, ago) / seconds);
}

function breaks({ signal, seconds }) {
  return signal.map(({ ago }) => spanning(h("i.mark.break"), 1 - ago / seconds, 0));
}
