// The form in which a message is typed or spoken.

import { button, form } from "../lib/controls.js";
import { h, icon } from "../lib/dom.js";
import { talkButton, voiceStatus } from "./talk.js";

/** The unsent text is kept here, so that it survives a visit to another page. */
let draft = "";

export function composer(onSend, onStop) {
  const textarea = h("textarea", { name: "message", rows: 1, "aria-label": "Message" });
  const sendButton = h("button.primary.square", { "aria-label": "Send", title: "Send" }, icon("send"));
  const stopButton = button("Stop the answer", onStop, { kind: "square", symbol: "stop" });
  const submit = async ({ message }) => {
    if (!message.trim()) return;
    await onSend(message.trim());
    if (textarea.value === message) textarea.value = draft = "";
  };
  const element = form("form.composer", submit, voiceStatus, h("div.entry", textarea, talkButton, stopButton, sendButton));

  textarea.value = draft;
  textarea.oninput = () => (draft = textarea.value);
  textarea.onkeydown = (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    element.requestSubmit(sendButton);
  };
  const setState = ({ canSteer, canStop }) => {
    if (!canStop && document.activeElement === stopButton) focus();
    stopButton.hidden = !canStop;
    textarea.placeholder = canSteer ? "Steer the answer…" : "Ask, or give it a task…";
  };
  /** On a phone, the field's focus would bring up a keyboard that covers the answer. */
  const focus = () => (matchMedia("(pointer: coarse)").matches ? sendButton : textarea).focus({ preventScroll: true });
  setState({});
  return { element, setState, focus };
}
