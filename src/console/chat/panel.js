// The conversation panel, which shows typed and spoken turns from every client.

import { api } from "../lib/api.js";
import { box } from "../lib/box.js";
import { button, ownerOnly } from "../lib/controls.js";
import { h } from "../lib/dom.js";
import { announce } from "../lib/notify.js";
import { emptyState, errorState, loadingState } from "../lib/states.js";
import { coalesce } from "../lib/time.js";
import { composer } from "./composer.js";
import { Turn } from "./turn.js";

const TURN_EVENTS = "heard turn_started assistant_delta tool_call tool_progress tool_result evidence done";
const SUGGESTIONS = ["What was that error?", "What is on my screen?"];
const MAX_TURNS = 100;

export function chatPanel(signal) {
  const turns = new Map();
  let placeholder = loadingState();
  // Streamed words would flood a screen reader, so each answer is announced once it is complete.
  const log = h("div.log", { role: "log", "aria-live": "off", "aria-label": "Messages", tabindex: 0 }, placeholder);
  const activeTurn = () => [...turns].find(([, turn]) => !turn.hasEnded) ?? [];
  const replacePlaceholder = (next) => {
    placeholder.replaceWith(next);
    placeholder = next;
  };

  /** Applies `change` to a turn, and scrolls to the end of the log unless the user has scrolled away. */
  const update = (id, change) => {
    const isAtEnd = log.scrollHeight - log.scrollTop - log.clientHeight < 60;
    if (!turns.has(id)) {
      placeholder.remove();
      log.append(turns.set(id, new Turn()).get(id).element);
    }
    change(turns.get(id));
    for (const [oldId, turn] of [...turns].slice(0, -MAX_TURNS)) {
      turn.element.remove();
      turns.delete(oldId);
    }
    input?.setAnswering(activeTurn().length > 0);
    if (isAtEnd) log.scrollTop = log.scrollHeight;
  };

  const ask = async (message) => {
    const { request_id } = await api.post("/api/chat", { message, wait: false });
    update(request_id, (turn) => turn.setQuestion(message));
    log.scrollTop = log.scrollHeight;
    log.scrollIntoView({ block: "nearest" });
  };
  const send = async (message) => {
    const [request_id, turn] = activeTurn();
    if (!turn) return ask(message);
    const steered = api.post("/api/chat/steer", { request_id, message }).then(() => turn.steer(message));
    return steered.catch((error) => (error.code === "ended" ? ask(message) : Promise.reject(error)));
  };
  const stop = () => api.post("/api/chat/cancel", { request_id: activeTurn()[0] });
  const input = ownerOnly(() => composer(send, stop));

  // Events carry neither earlier turns nor another client's question, so those come from the history.
  let needsResync = true;
  const loadHistory = coalesce(async () => {
    const isResync = needsResync;
    needsResync = false;
    try {
      for (const stored of (await api.get("/api/chat/history", signal)).turns) {
        const isNew = !turns.has(stored.request_id);
        update(stored.request_id, (turn) => {
          if (!turn.hasQuestion) turn.setQuestion(stored.message);
          if (isResync || isNew) turn.applyResult(stored);
        });
      }
      replacePlaceholder(welcome(ask));
    } catch (error) {
      needsResync ||= isResync;
      replacePlaceholder(errorState(error, loadHistory));
    }
  });

  box.on(TURN_EVENTS, (event) => {
    if (!event.request_id) return; // The event belongs to a task.
    update(event.request_id, (turn) => turn.handleEvent(event));
    if (event.type === "turn_started" && !turns.get(event.request_id).hasQuestion) loadHistory();
    if (event.type === "done") announce(event.error?.message ?? (event.response || "Stopped."));
  }, signal);
  box.on("resync", () => {
    needsResync = true;
    loadHistory();
  }, signal);
  loadHistory();

  const footer = input?.element ?? h("p.muted.read-only", "A read-only token can follow the conversation, but not ask.");
  return { ask, element: h("section.chat", { "aria-label": "Conversation" }, h("header", h("h2", "Conversation")), log, footer) };
}

function welcome(ask) {
  const suggestions = ownerOnly(() => h("div.row", SUGGESTIONS.map((text) => button(text, () => ask(text)))));
  return emptyState("chat", "Ask about the screen", "Even about something that was there for one frame.", suggestions);
}
