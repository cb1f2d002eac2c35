// The live picture. Each frame is requested after the previous one is shown, so a slow network gets fewer
// frames and never stale ones.

import { request, toSentence, withQuery } from "../lib/api.js";
import { box } from "../lib/box.js";
import { h } from "../lib/dom.js";
import { humanize } from "../lib/format.js";
import { renderMarkdown } from "../lib/markdown.js";
import { emptyState, loadingState } from "../lib/states.js";
import { poll, sleep } from "../lib/time.js";

const RETRY_DELAY = 500;

/** Returns the status of the named screen, or of the first screen if no name is given. */
export function screenStatus(name) {
  return box.status?.screens.find((screen) => !name || screen.name === name);
}

export function showLive(picture, name, signal) {
  let after = null;
  let lastMessage = null;
  const showPlaceholder = (content) => {
    if (content.textContent !== lastMessage) picture.showPlaceholder(content);
    after = null;
    lastMessage = content.textContent;
  };
  box.on("privacy", ({ paused }) => paused && showPlaceholder(noPictureMessage({ state: "paused" })), signal);
  signal.addEventListener("abort", () => box.setDenied(false));

  poll(0, signal, async () => {
    const width = Math.max(320, Math.round(picture.element.clientWidth * devicePixelRatio));
    try {
      const response = await request(withQuery("/api/screen/live", { screen: name, width, after }), { signal });
      const blob = await response.blob();
      if (signal.aborted) return;
      box.setDenied(false);
      after = response.headers.get("afterimage-at");
      lastMessage = null;
      await picture.show(blob, "The screen as it is now");
    } catch (error) {
      if (signal.aborted) return;
      box.setDenied(error.code === "denied");
      showPlaceholder(noPictureMessage(screenStatus(name), error));
      await sleep(RETRY_DELAY, signal);
    }
  });
}

function noPictureMessage({ state = "starting", error: screenError, cure: fix, reason: suspension } = {}, error) {
  if (error?.code === "unreachable") return emptyState("warning", "No connection", error.message);
  if (state === "paused" && suspension && !box.status.paused) {
    return emptyState("hidden", "Capture is paused", toSentence(suspension));
  }
  if (state === "paused" || error?.code === "paused") {
    return emptyState(
      "hidden",
      "Capture is paused",
      "Nothing of the screen is seen or kept. Resume here, or hold the box's button.",
    );
  }
  if (state === "off") {
    const link = box.isOwner && h("a.button", { href: "#/settings/screens" }, "Choose a source");
    return emptyState("screen", "This screen is off", "It has no source of pictures.", link);
  }
  if (state === "starting") return loadingState("Waiting for the picture…");
  if (state === "live") return emptyState("hidden", "No picture", error.message);
  return emptyState("warning", humanize(state), [screenError && `${toSentence(screenError)} `, renderMarkdown(fix ?? "")]);
}
