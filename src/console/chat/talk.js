// Push to talk. Holding the button opens the microphone. A tap or a key press keeps it open until the next
// one.

import { api } from "../lib/api.js";
import { box } from "../lib/box.js";
import { h, icon, setAttributes, setChildren } from "../lib/dom.js";
import { toast } from "../lib/notify.js";
import { VoiceCall } from "./voice-call.js";

const MAX_TAP_MILLISECONDS = 400;
const INSECURE_MESSAGE = "Browsers give the microphone only to HTTPS or localhost. Turn on HTTPS in Settings, under Network.";
const DEAF_MESSAGE = "The box cannot hear without a speech-to-text host. Give it one in Settings, under Voice.";
const VOICE_STATE_LABELS = { listening: "Hold the button to say more", thinking: "Thinking…", speaking: "Speaking…" };

export const talkButton = h(
  "button.square.talk",
  { type: "button", "aria-label": "Talk", title: "Hold to talk", "data-repeats": true },
  icon("microphone"),
);
export const voiceStatus = h("p.voice-status");

let call = null;
let isTalking = false;
let pressedAt = null;

function render() {
  setAttributes(talkButton, { "aria-pressed": String(isTalking) });
  setChildren(
    voiceStatus,
    isTalking ? (call.isSending ? "Listening…" : "Opening the microphone…") : VOICE_STATE_LABELS[call?.voiceState],
  );
}

function onCallEnded(errorMessage) {
  call = null;
  isTalking = false;
  if (errorMessage) toast(errorMessage, "failed");
  render();
}

function canHear({ provider, hosts } = {}) {
  return provider !== "local" || hosts.some(({ role }) => role === "stt");
}

async function startTalking() {
  if (!isSecureContext) return toast(INSECURE_MESSAGE, "warning");
  if (!canHear(box.status?.voice)) return toast(DEAF_MESSAGE, "warning");
  if (box.status?.paused) return toast("The box is paused, and does not listen. Resume it first.", "warning");
  // As with the box's own button, a press barges in on an answer. Connecting counts as a press.
  if (["thinking", "speaking"].includes(call?.voiceState)) api.post("/api/button", { press: "short" }).catch(() => {});
  call ??= new VoiceCall(render, onCallEnded);
  isTalking = true;
  render();
  await call.openMicrophone();
}

function stopTalking() {
  isTalking = false;
  call?.closeMicrophone();
  render();
}

setAttributes(talkButton, {
  onpointerdown({ pointerId, button, timeStamp }) {
    if (button !== 0) return;
    talkButton.setPointerCapture(pointerId);
    pressedAt = isTalking ? -Infinity : timeStamp;
    if (!isTalking) startTalking();
  },
  onpointerup: ({ timeStamp }) => timeStamp - pressedAt > MAX_TAP_MILLISECONDS && stopTalking(),
  onpointercancel: stopTalking,
  oncontextmenu: (event) => event.preventDefault(),
  // A click without a pointer comes from a key or a screen reader.
  onclick: ({ detail }) => detail === 0 && (isTalking ? stopTalking() : startTalking()),
});
// On another page nothing would show that the microphone is open.
addEventListener("hashchange", stopTalking);
render();
