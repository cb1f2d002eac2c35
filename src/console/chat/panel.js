// The conversation panel, which shows typed and spoken turns from every client.

import { api } from "../lib/api.js";
import { box } from "../lib/box.js";
import { button, ownerOnly } from "../lib/controls.js";
import { arrange, h, keepingFocus } from "../lib/dom.js";
import { toPlainText } from "../lib/markdown.js";
import { announce } from "../lib/notify.js";
import { emptyState, errorState, loadingState } from "../lib/states.js";
import { composer } from "./composer.js";
import { Conversation } from "./conversation.js";

const SUGGESTIONS = ["What was that error?", "What is on my screen?"];
/** Within this many pixels of the log's end, the user is following it. */
const END_SLACK = 60;

export function chatPanel(signal) {
  // Streamed words would flood a screen reader, so each answer is announced once it is complete.
  const log = h("div.log", { role: "log", "aria-live": "off", "aria-label": "Messages", tabindex: 0 }, loadingState());
  const conversation = new Conversation(signal, update);
  const ask = (message, frame) => conversation.ask(message, frame).then(showEnd);
  const send = (message) => conversation.send(message).then(showEnd);
  const stop = () => api.post("/api/chat/cancel", { request_id: conversation.stoppableId });
  const input = ownerOnly(() => composer(send, stop));
  const footer = input?.element ?? h("p.muted.read-only", "A read-only token can follow the conversation, but not ask.");
  const welcome = welcomeState((question) => {
    input.focus();
    return ask(question);
  });

  /** On a phone the whole page scrolls too, and the message box lies over it. */
  const coveredPixels = () => log.getBoundingClientRect().bottom - Math.min(footer.getBoundingClientRect().top, innerHeight);

  function showEnd() {
    log.scrollTop = log.scrollHeight;
    log.closest("main")?.scrollBy(0, Math.max(0, coveredPixels()));
  }

  function update(change) {
    const isAtEnd = log.scrollHeight - log.scrollTop - log.clientHeight < END_SLACK;
    // The history, when it first comes, must not scroll the picture away.
    const isEndInView = conversation.isLoaded && isAtEnd && coveredPixels() < END_SLACK;
    change();
    const { turns, isLoaded, error, ownId, stoppableId } = conversation;
    const placeholder = () => (error ? errorState(error, conversation.load) : isLoaded ? welcome : loadingState());
    keepingFocus(log, () => arrange(log, turns.size ? [...turns.values()].map((turn) => turn.element) : [placeholder()]));
    input?.setState({ canSteer: Boolean(ownId), canStop: Boolean(stoppableId) });
    if (isEndInView) showEnd();
    else if (isAtEnd) log.scrollTop = log.scrollHeight;
  }

  box.on("done", ({ error, response }) => announce(toPlainText(error?.message ?? (response || "Stopped."))), signal);
  return { ask, element: h("section.chat", { "aria-label": "Conversation" }, h("header", h("h2", "Conversation")), log, footer) };
}

function welcomeState(ask) {
  const suggestions = ownerOnly(() => h("div.row", SUGGESTIONS.map((text) => button(text, () => ask(text)))));
  return emptyState("chat", "Ask about the screen", "Even about something that was there for one frame.", suggestions);
}
