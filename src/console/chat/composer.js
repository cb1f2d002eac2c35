// Where a message is written or spoken.

import { button, form } from "../lib/controls.js";
import { h, icon } from "../lib/dom.js";
import { talkButton, voiceStatus } from "./talk.js";

/** It outlives a visit to another page. */
let draft = "";

export function composer(say, stop) {
  const text = h("textarea", { name: "message", rows: 1, "aria-label": "Message" });
  const send = h("button.primary.square", { "aria-label": "Send", title: "Send" }, icon("send"));
  const halt = button("Stop the answer", stop, { kind: "square", symbol: "stop" });
  const submit = async ({ message }) => {
    if (!message.trim()) return;
    await say(message.trim());
    if (text.value === message) text.value = draft = "";
  };
  const element = form("form.composer", submit, voiceStatus, h("div.entry", text, talkButton, halt, send));

  text.value = draft;
  text.oninput = () => (draft = text.value);
  text.onkeydown = (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    element.requestSubmit(send);
  };
  const setAnswering = (isAnswering) => {
    if (!isAnswering && document.activeElement === halt) text.focus();
    halt.hidden = !isAnswering;
    text.placeholder = isAnswering ? "Steer the answer…" : "Ask, or give it a task…";
  };
  setAnswering(false);
  return { element, setAnswering };
}
