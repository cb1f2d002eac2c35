// The live picture: video where that works, and otherwise JPEGs. Each JPEG is requested after the previous one is
// shown, so a slow network gets fewer frames and never stale ones.

import { request, toSentence, withQuery } from "../lib/api.js";
import { box } from "../lib/box.js";
import { h } from "../lib/dom.js";
import { humanize } from "../lib/format.js";
import { renderInline } from "../lib/markdown.js";
import { emptyState, loadingState } from "../lib/states.js";
import { poll, sleep } from "../lib/time.js";
import { canPlayVideo, playVideo } from "./video.js";

const RETRY_DELAY = 500;
/** After the video has failed, it is tried again with a delay that doubles between these bounds. */
const MIN_VIDEO_DELAY = 1000;
const MAX_VIDEO_DELAY = 30_000;
const DESCRIPTION = "The screen as it is now";

/** Returns the status of the named screen, or of the first screen if no name is given. */
export function screenStatus(name) {
  return box.status?.screens.find((screen) => !name || screen.name === name);
}

/** Calls `onShown` each time that it has replaced what `picture` showed. */
export function showLive(picture, name, signal, onShown = () => {}) {
  let after = null;
  let lastMessage = null;
  let videoDueAt = box.isOwner && canPlayVideo ? 0 : Infinity;
  let videoDelay = MIN_VIDEO_DELAY;

  function showPlaceholder(content) {
    if (content.textContent !== lastMessage) picture.showPlaceholder(content);
    after = null;
    lastMessage = content.textContent;
    onShown();
  }

  function notePicture() {
    box.setDenied(false);
    lastMessage = null;
    onShown();
  }

  async function showVideo() {
    const startedAt = performance.now();
    const onFrame = (frame) => {
      picture.draw(frame, DESCRIPTION);
      notePicture();
    };
    await playVideo(name, signal, {
      onFrame,
      onPreview: (part, region) => picture.drawPart(part, region),
      onNoPicture: (status) => showPlaceholder(noPictureMessage(status)),
    });
    after = null;
    if (document.hidden) return;
    if (performance.now() - startedAt > MAX_VIDEO_DELAY) videoDelay = MIN_VIDEO_DELAY;
    videoDueAt = performance.now() + videoDelay;
    videoDelay = Math.min(2 * videoDelay, MAX_VIDEO_DELAY);
  }

  async function showJpeg() {
    // The first picture is asked for before the page is laid out.
    const width = Math.round((picture.element.clientWidth || innerWidth) * devicePixelRatio);
    try {
      const response = await request(withQuery("/api/screen/live", { screen: name, width, after }), { signal });
      const blob = await response.blob();
      if (signal.aborted) return;
      after = response.headers.get("afterimage-at");
      await picture.show(blob, DESCRIPTION);
      if (!signal.aborted) notePicture();
    } catch (error) {
      if (signal.aborted) return;
      box.setDenied(error.code === "denied");
      showPlaceholder(noPictureMessage(screenStatus(name), error));
      await sleep(RETRY_DELAY, signal);
    }
  }

  box.on("privacy", ({ paused }) => paused && showPlaceholder(noPictureMessage({ state: "paused" })), signal);
  // A hidden tab gets no new picture in place of its last.
  box.on("erased", () => document.hidden && showPlaceholder(noPictureMessage()), signal);
  signal.addEventListener("abort", () => box.setDenied(false));
  poll(0, signal, () => (performance.now() < videoDueAt ? showJpeg() : showVideo()));
}

function noPictureMessage({ state = "starting", error: screenError, cure: fix, reason: suspension } = {}, error) {
  if (error?.code === "unreachable") return emptyState("warning", "No connection", error.message);
  if (state === "paused" && suspension && !box.status?.paused) {
    return emptyState("hidden", "Capture is paused", toSentence(suspension));
  }
  if (state === "paused" || error?.code === "paused") {
    const advice = box.isOwner ? "Resume here, or hold the box's button." : "The box's owner can resume it.";
    return emptyState("hidden", "Capture is paused", `Nothing of the screen is seen or kept. ${advice}`);
  }
  if (state === "off") {
    const link = box.isOwner && h("a.button", { href: "#/settings/screens" }, "Choose a source");
    return emptyState("screen", "This screen is off", "It has no source of pictures.", link);
  }
  if (state === "starting") return loadingState("Waiting for the picture…");
  if (state === "live") return emptyState("hidden", "No picture", renderInline(error?.message ?? ""));
  return emptyState("warning", humanize(state), renderInline(`${screenError ? toSentence(screenError) : ""} ${fix ?? ""}`));
}
