// The live picture. The next is asked for once the last is shown, so a slow network gets fewer
// pictures and never old ones.

import { request, route, sentence } from "../lib/api.js";
import { box } from "../lib/box.js";
import { h } from "../lib/dom.js";
import { words } from "../lib/format.js";
import { prose } from "../lib/prose.js";
import { empty, waiting } from "../lib/states.js";
import { repeat, sleep } from "../lib/time.js";

const RETRY_MILLISECONDS = 500;

/** The named screen's status, or the first's. */
export function screenStatus(name) {
  return box.status?.screens.find((screen) => !name || screen.name === name);
}

export function showLive(picture, name, signal) {
  let [after, lastReason] = [null, null];
  const cover = (content) => {
    if (content.textContent !== lastReason) picture.cover(content);
    [after, lastReason] = [null, content.textContent];
  };
  box.on("privacy", ({ paused }) => paused && cover(reason({ state: "paused" })), signal);
  signal.addEventListener("abort", () => box.noteWithheld(false));

  repeat(0, signal, async () => {
    const width = Math.max(320, Math.round(picture.element.clientWidth * devicePixelRatio));
    try {
      const response = await request(route("/api/screen/live", { screen: name, width, after }), { signal });
      const blob = await response.blob();
      if (signal.aborted) return;
      box.noteWithheld(false);
      [after, lastReason] = [response.headers.get("afterimage-at"), null];
      await picture.show(blob, "The screen as it is now");
    } catch (error) {
      if (signal.aborted) return;
      box.noteWithheld(error.code === "denied");
      cover(reason(screenStatus(name), error));
      await sleep(RETRY_MILLISECONDS, signal);
    }
  });
}

function reason({ state = "starting", error: fault, cure, reason: veil } = {}, error) {
  if (error?.code === "unreachable") return empty("warning", "No connection", error.message);
  if (state === "paused" && veil && !box.status.paused) {
    return empty("hidden", "Capture is paused", `${sentence(veil)} Capture goes on by itself after that.`);
  }
  if (state === "paused" || error?.code === "paused") {
    return empty("hidden", "Capture is paused", "Nothing of the screen is seen or kept. Resume here, or hold the box's button.");
  }
  if (state === "off") {
    const link = box.isOwner && h("a.button", { href: "#/settings/screens" }, "Choose a source");
    return empty("screen", "This screen is off", "It has no source of pictures.", link);
  }
  if (state === "starting") return waiting("Waiting for the picture…");
  if (state === "live") return empty("hidden", "No picture", error.message);
  return empty("warning", words(state), [fault && `${sentence(fault)} `, prose(cure ?? "")]);
}
