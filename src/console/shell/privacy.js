// The privacy bar, which shows what the box is capturing and storing, and has the pause button.

import { api } from "../lib/api.js";
import { box } from "../lib/box.js";
import { button, ownerOnly } from "../lib/controls.js";
import { h, icon, onChange, setAttributes, setChildren } from "../lib/dom.js";

export function privacyBar() {
  const chips = h("div.chips", { role: "status", "aria-label": "Privacy" });
  const toggle = () => api.post(box.status && isStopped(box.status) ? "/api/resume" : "/api/pause").then(box.refresh);
  const pause = ownerOnly(() => button("Pause", toggle, { symbol: "pause" }));
  const showChips = onChange((states) => setChildren(chips, states.map(chip)));
  const showPauseButton = onChange((isPaused) => {
    const title = isPaused ? "Start capturing again" : "Stop capturing, and forget the last minute";
    setChildren(pause, icon(isPaused ? "play" : "pause"), h("span", isPaused ? "Resume" : "Pause"));
    setAttributes(pause, { class: isPaused && "primary", title });
  });
  const allowPhrase = () => api.patch("/api/eyes", { allow: [box.status.privacy.phrase] }).then(box.refresh);
  const allow = ownerOnly(() => button("Allow", allowPhrase));
  if (allow) allow.hidden = true;
  box.watchStatus((status) => {
    const { phrase } = status.privacy;
    if (allow) setAttributes(allow, { hidden: !phrase, title: phrase && `Take "${phrase}" off the deny list` });
    showChips(privacyChips(status));
    if (pause) showPauseButton(isStopped(status));
  });
  return h("div.privacy", chips, allow, pause);
}

/** Capture waits for the owner during a pause, and after the companion has fallen silent at a lock. */
function isStopped({ paused, companion, screens }) {
  return paused || (companion.state === "absent" && screens.some(({ reason }) => reason));
}

/** Returns the tone, icon and label of each chip. On a phone, only the first chip shows its label. */
function privacyChips({ paused, screens, privacy, timeline, recordings, voice }) {
  const captureChip = () => {
    if (!box.isReachable) return ["warning", "warning", "State unknown"];
    if (paused) return ["warning", "hidden", "Paused"];
    if (privacy.state === "locked") return ["warning", "hidden", "Computer locked"];
    if (privacy.phrase) return ["warning", "hidden", `Private screen: ${privacy.phrase}`];
    if (privacy.state === "denied" || box.isDenied) return ["warning", "hidden", "Private screen"];
    return screens.some(({ state }) => state === "live") ? ["ok", "record", "Capturing"] : ["plain", "screen", "No picture"];
  };
  const hasTimeline = !["off", "disabled"].includes(timeline.state);
  return [
    captureChip(),
    recordings.state === "recording" && ["failed", "recordings", "Recording"],
    hasTimeline && !paused && ["busy", "timeline", "Timeline on"],
    voice.state === "listening" && ["failed", "microphone", "Listening"],
    !box.isOwner && ["plain", "screen", "Read-only"],
  ].filter(Boolean);
}

function chip([tone, symbol, label]) {
  return h(`span.badge.${tone}`, { title: label }, icon(symbol), h("span", label));
}
