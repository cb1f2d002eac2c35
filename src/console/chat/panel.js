// The conversation, typed or spoken, whoever is holding it.

import { api } from "../lib/api.js";
import { box } from "../lib/box.js";
import { button, forOwner } from "../lib/controls.js";
import { h } from "../lib/dom.js";
import { announce } from "../lib/notify.js";
import { empty, failure, waiting } from "../lib/states.js";
import { coalesced } from "../lib/time.js";
import { composer } from "./composer.js";
import { Turn } from "./turn.js";

const EVENTS = "heard turn_started assistant_delta tool_call tool_progress tool_result evidence done";
const SUGGESTIONS = ["What was that error?", "What is on my screen?"];
const MOST_TURNS = 100;

export function chatPanel(signal) {
  const turns = new Map();
  let placeholder = waiting();
  // Streamed words would flood a screen reader, so it is given each answer once that is whole.
  const log = h("div.log", { role: "log", "aria-live": "off", "aria-label": "Messages", tabindex: 0 }, placeholder);
  const underWay = () => [...turns].find(([, turn]) => !turn.hasEnded) ?? [];
  const replacePlaceholder = (next) => {
    placeholder.replaceWith(next);
    placeholder = next;
  };

  /** Follows the end of the log, unless the user has scrolled away from it. */
  const update = (id, change) => {
    const isAtEnd = log.scrollHeight - log.scrollTop - log.clientHeight < 60;
    if (!turns.has(id)) {
      placeholder.remove();
      log.append(turns.set(id, new Turn()).get(id).element);
    }
    change(turns.get(id));
    for (const [old, turn] of [...turns].slice(0, -MOST_TURNS)) {
      turn.element.remove();
      turns.delete(old);
    }
    input?.setAnswering(underWay().length > 0);
    if (isAtEnd) log.scrollTop = log.scrollHeight;
  };

  const ask = async (message) => {
    const { request_id } = await api.post("/api/chat", { message, wait: false });
    update(request_id, (turn) => turn.ask(message));
    log.scrollTop = log.scrollHeight;
    log.scrollIntoView({ block: "nearest" });
  };
  const say = async (message) => {
    const [request_id, turn] = underWay();
    if (!turn) return ask(message);
    const steered = api.post("/api/chat/steer", { request_id, message }).then(() => turn.steer(message));
    return steered.catch((error) => (error.code === "ended" ? ask(message) : Promise.reject(error)));
  };
  const stop = () => api.post("/api/chat/cancel", { request_id: underWay()[0] });
  const input = forOwner(() => composer(say, stop));

  // Events tell neither of what came before, nor what another client has asked.
  let isOutOfStep = true;
  const catchUp = coalesced(async () => {
    const takesOutcomes = isOutOfStep;
    isOutOfStep = false;
    try {
      for (const past of (await api.get("/api/chat/history", signal)).turns) {
        const isNew = !turns.has(past.request_id);
        update(past.request_id, (turn) => {
          if (!turn.hasQuestion) turn.ask(past.message);
          if (takesOutcomes || isNew) turn.settle(past);
        });
      }
      replacePlaceholder(welcome(ask));
    } catch (error) {
      isOutOfStep ||= takesOutcomes;
      replacePlaceholder(failure(error, catchUp));
    }
  });

  box.on(EVENTS, (event) => {
    if (!event.request_id) return; // A task's step.
    update(event.request_id, (turn) => turn.hear(event));
    if (event.type === "turn_started" && !turns.get(event.request_id).hasQuestion) catchUp();
    if (event.type === "done") announce(event.error?.message ?? (event.response || "Stopped."));
  }, signal);
  box.on("resync", () => {
    isOutOfStep = true;
    catchUp();
  }, signal);
  catchUp();

  const footer = input?.element ?? h("p.muted.read-only", "A read-only token can follow the conversation, but not ask.");
  return { ask, element: h("section.chat", { "aria-label": "Conversation" }, h("header", h("h2", "Conversation")), log, footer) };
}

function welcome(ask) {
  const suggestions = forOwner(() => h("div.row", SUGGESTIONS.map((text) => button(text, () => ask(text)))));
  return empty("chat", "Ask about the screen", "Even about something that was there for one frame.", suggestions);
}
