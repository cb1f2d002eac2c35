// One question, and its answer as it grows.

import { sentence } from "../lib/api.js";
import { box } from "../lib/box.js";
import { fill, h, icon } from "../lib/dom.js";
import { duration, toolTitle } from "../lib/format.js";
import { thumbnail } from "../lib/pictures.js";
import { prose } from "../lib/prose.js";

const ENDED = ["completed", "cancelled", "failed"];
/** The rest of the evidence is folded away. */
const PICTURES_IN_VIEW = 4;

export class Turn {
  #question = h("p.question");
  #steps = h("ul.steps");
  #answer = h("p.answer");
  #evidence = h("div.evidence");
  #status = h("div");
  #response = "";
  #entries = [];
  /** By call id: the tool's name, and where its progress goes. */
  #calls = new Map();
  element = h("article.turn", this.#question, this.#steps, this.#answer, this.#status, this.#evidence);
  hasEnded = false;

  constructor() {
    this.#report("queued");
  }

  get hasQuestion() {
    return this.#question.hasChildNodes();
  }

  ask(message) {
    fill(this.#question, message && h("span.unseen", "You: "), message);
  }

  steer(message) {
    this.#question.append(`\n${message}`);
  }

  /** Takes an event of the turn. */
  hear(event) {
    if (this.hasEnded) return;
    switch (event.type) {
      case "heard":
        return this.ask(event.text);
      case "turn_started":
        return this.#report("running");
      case "assistant_delta":
        return this.#write(this.#response + event.text);
      case "tool_call":
        return this.#begin(event);
      case "tool_progress":
        return this.#calls.forEach(({ name, note }) => name === event.name && fill(note, event.message));
      case "tool_result":
        return this.#finish(event.call_id, event.result?.error ? "warning" : "ok");
      case "evidence":
        return this.#exhibit([...this.#entries, event]);
      case "done":
        return this.settle(event);
    }
  }

  /** Takes all that the box knows of the turn. */
  settle({ state, response, evidence, error }) {
    if (this.hasEnded) return;
    this.hasEnded = ENDED.includes(state);
    if (this.hasEnded) this.#calls.forEach((_, id) => this.#finish(id, "close"));
    this.#write(response);
    this.#report(state, error);
    if (evidence.length !== this.#entries.length) this.#exhibit(evidence);
  }

  #write(response) {
    this.#response = response;
    fill(this.#answer, prose(response.trim()));
  }

  #begin({ call_id, name }) {
    const [mark, note] = [h("span.spinner"), h("span.muted")];
    this.#calls.set(call_id, { name, mark, note });
    this.#steps.append(h("li", mark, h("span", toolTitle(name)), note));
  }

  #finish(id, symbol) {
    const call = this.#calls.get(id);
    this.#calls.delete(id);
    call?.mark.replaceWith(icon(symbol));
    call?.note.remove();
  }

  #report(state, error) {
    const cure = box.isOwner && /model/.test(error?.code) && h("a", { href: "#/settings/models" }, "Check the model host");
    const notes = {
      queued: () => h("p.waiting", h("span.spinner"), "Waiting its turn…"),
      running: () => h("p.waiting.thinking", h("span.spinner"), "Thinking…"),
      cancelled: () => h("p.muted", "Stopped."),
      failed: () => h("p.problem", sentence(error.message), " ", cure),
    };
    fill(this.#status, notes[state]?.());
  }

  #exhibit(entries) {
    this.#entries = entries;
    const closeUps = entries.filter(({ kind }) => kind === "moment").sort((a, b) => a.duration - b.duration);
    const pictures = [...closeUps, ...entries.filter(({ kind }) => kind !== "moment")].map(picture);
    const rest = pictures.splice(Math.min(closeUps.length || 1, PICTURES_IN_VIEW));
    const folded = rest.length > 0 && h("details", h("summary", `More evidence (${rest.length})`), h("div.pictures", rest));
    fill(this.#evidence, pictures.length > 0 && h("div.pictures", pictures), folded);
  }
}

function picture({ kind, age, duration: shown, text, image_url }) {
  const time = age < 0.5 ? "When asked" : `${duration(age)} before`;
  return thumbnail(image_url, kind === "moment" ? `${time} · for ${duration(shown)}` : `${time} · whole screen`, text);
}
