// The picture of a recording, with its slider.

import { download, request, withQuery } from "../lib/api.js";
import { box } from "../lib/box.js";
import { button } from "../lib/controls.js";
import { h, setAttributes, setChildren } from "../lib/dom.js";
import { fileName, formatPosition } from "../lib/format.js";
import { emptyState, loadingState } from "../lib/states.js";
import { coalesce } from "../lib/time.js";
import { Picture } from "../screen/picture.js";

const MAX_CLIP_SECONDS = 120;
/** An arrow key moves this far. The slider has no step of its own, because that would round an observation's time. */
const KEY_STEP_SECONDS = 0.1;

export function videoViewer(url, signal) {
  const picture = new Picture();
  const readout = h("span.readout");
  const slider = h("input", { type: "range", min: 0, max: 0, step: "any", value: 0, "aria-label": "Time in the recording" });
  let at = 0;
  /** So much of the recording is on the disk. */
  let length = 0;
  let isDrawn = false;

  const draw = coalesce(async () => {
    const description = `The recording at ${formatPosition(at)}`;
    try {
      const response = await request(withQuery(`${url}/frame`, { at }), { signal });
      await picture.show(await response.blob(), description);
    } catch (error) {
      if (signal.aborted) return;
      box.afterOutage(error, draw);
      picture.showPlaceholder(emptyState("hidden", "No picture here", error.message));
    }
  });

  function showPosition() {
    setAttributes(slider, { max: length, disabled: !length, "aria-valuetext": formatPosition(at) }).value = at;
    setChildren(readout, `${formatPosition(at)} of ${formatPosition(length)}`);
    saveButton.disabled = at >= length;
  }

  function seek(seconds) {
    at = Math.max(0, Math.min(Math.round(1000 * seconds) / 1000, length));
    showPosition();
    draw();
  }

  function setRecording(recording) {
    length = recording?.sealed_until ?? 0;
    showPosition();
    if (length && !isDrawn) seek(at);
    isDrawn = length > 0;
    if (isDrawn) return;
    const isComing = recording && recording.state !== "ended";
    picture.showPlaceholder(isComing ? loadingState("The first seconds are being stored…") : emptyState("hidden", "No video"));
  }

  const save = () => download(withQuery(`${url}/clip`, { start: at, end: Math.min(at + MAX_CLIP_SECONDS, length) }), fileName("mp4"));
  const saveButton = button("Download up to two minutes from here", save, { kind: "quiet.square", symbol: "download" });
  slider.oninput = () => seek(slider.valueAsNumber);
  slider.onkeydown = (event) => {
    const direction = { ArrowLeft: -1, ArrowDown: -1, ArrowRight: 1, ArrowUp: 1 }[event.key];
    if (!direction || event.altKey || event.metaKey) return;
    event.preventDefault();
    seek(at + direction * KEY_STEP_SECONDS);
  };
  box.on("erased", () => isDrawn && draw(), signal);
  const controls = h("div.controls", h("div.track", h("div.marks"), slider), h("div.row.space-between", readout, saveButton));
  return { element: h("div.stack", picture.element, controls), seek, setRecording };
}
