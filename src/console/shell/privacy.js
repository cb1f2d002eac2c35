// What the box sees, hears and keeps at this moment, and the switch that stops it all.

import { api } from "../lib/api.js";
import { box } from "../lib/box.js";
import { button, forOwner } from "../lib/controls.js";
import { assign, fill, h, icon, onChange } from "../lib/dom.js";

export function privacyBar() {
  const chips = h("div.chips", { role: "status", "aria-label": "Privacy" });
  const toggle = () => api.post(box.status?.paused ? "/api/resume" : "/api/pause").then(box.refresh);
  const pause = forOwner(() => button("Pause", toggle, { symbol: "pause" }));
  const showChips = onChange((facts) => fill(chips, facts.map(chip)));
  const showSwitch = onChange((isPaused) => {
    const title = isPaused ? "Start capturing again" : "Stop capturing, and forget the last minute";
    fill(pause, icon(isPaused ? "play" : "pause"), h("span", isPaused ? "Resume" : "Pause"));
    assign(pause, { class: isPaused && "primary", title });
  });
  box.follow((status) => {
    showChips(facts(status));
    if (pause) showSwitch(status.paused);
  });
  box.on("timeline recording", box.refresh);
  return h("div.privacy", chips, pause);
}

/** The first is always spelled out; on a phone the others are icons. */
function facts({ paused, screens, privacy, timeline, recordings, voice }) {
  const first = () => {
    if (!box.isReachable) return ["warning", "warning", "State unknown"];
    if (paused) return ["warning", "hidden", "Paused"];
    if (privacy.state === "locked") return ["warning", "hidden", "Computer locked"];
    if (privacy.state === "denied" || box.isWithheld) return ["warning", "hidden", "Private screen"];
    return screens.some(({ state }) => state === "live") ? ["ok", "record", "Capturing"] : ["plain", "screen", "No picture"];
  };
  const hasTimeline = !["off", "disabled"].includes(timeline.state);
  return [
    first(),
    recordings.state === "recording" && ["failed", "recordings", "Recording"],
    hasTimeline && !paused && ["busy", "timeline", "Timeline on"],
    voice.state === "listening" && ["failed", "microphone", "Listening"],
    !box.isOwner && ["plain", "screen", "Read-only"],
  ].filter(Boolean);
}

function chip([tone, symbol, label]) {
  return h(`span.badge.${tone}`, { title: label }, icon(symbol), h("span", label));
}
