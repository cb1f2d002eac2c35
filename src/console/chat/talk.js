// Push to talk. Hold the button and speak; a tap, or a key, keeps the microphone open until the next.

import { api } from "../lib/api.js";
import { box } from "../lib/box.js";
import { assign, fill, h, icon } from "../lib/dom.js";
import { toast } from "../lib/notify.js";
import { Call } from "./call.js";

const TAP_MILLISECONDS = 400;
const INSECURE = "Browsers give the microphone only to HTTPS or localhost. Turn on HTTPS in Settings, under Network.";
const POSTURES = { listening: "Hold the button to say more", thinking: "Thinking…", speaking: "Speaking…" };

export const talkButton = h("button.square.talk", { type: "button", "aria-label": "Talk", title: "Hold to talk" }, icon("microphone"));
export const voiceStatus = h("p.voice-status");

let [call, isTalking, pressedAt] = [null, false, null];

function show() {
  assign(talkButton, { "aria-pressed": String(isTalking) });
  fill(voiceStatus, isTalking ? (call.isHearing ? "Listening…" : "Opening the microphone…") : POSTURES[call?.posture]);
}

function ended(problem) {
  [call, isTalking] = [null, false];
  if (problem) toast(problem, "failed");
  show();
}

async function talk() {
  if (!isSecureContext) return toast(INSECURE, "warning");
  if (box.status?.paused) return toast("The box is paused, and does not listen. Resume it first.", "warning");
  // As with the box's own button, a press cuts in on an answer. Connecting counts as one.
  if (["thinking", "speaking"].includes(call?.posture)) api.post("/api/button", { press: "short" }).catch(() => {});
  call ??= new Call(show, ended);
  isTalking = true;
  show();
  await call.openMicrophone();
}

function fallSilent() {
  isTalking = false;
  call?.closeMicrophone();
  show();
}

assign(talkButton, {
  onpointerdown({ pointerId, button, timeStamp }) {
    if (button !== 0) return;
    talkButton.setPointerCapture(pointerId);
    pressedAt = isTalking ? -Infinity : timeStamp;
    if (!isTalking) talk();
  },
  onpointerup: ({ timeStamp }) => timeStamp - pressedAt > TAP_MILLISECONDS && fallSilent(),
  onpointercancel: fallSilent,
  oncontextmenu: (event) => event.preventDefault(),
  // A click that no pointer made comes from a key or a screen reader.
  onclick: ({ detail }) => detail === 0 && (isTalking ? fallSilent() : talk()),
});
// On another page nothing would show that the microphone is open.
addEventListener("hashchange", fallSilent);
show();
