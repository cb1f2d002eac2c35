// One turn of the conversation: a question and its streamed answer.

import { toSentence } from "../lib/api.js";
import { box } from "../lib/box.js";
import { h, icon, setChildren } from "../lib/dom.js";
import { formatDuration, toolTitle } from "../lib/format.js";
import { renderMarkdown } from "../lib/markdown.js";
import { thumbnail } from "../lib/pictures.js";

const FINAL_STATES = ["completed", "cancelled", "failed"];
/** Further pictures are collapsed under "More evidence". */
const MAX_VISIBLE_PICTURES = 4;

export class Turn {
  #question = h("p.question");
  #steps = h("ul.steps");
  #answer = h("p.answer");
  #evidence = h("div.evidence");
  #status = h("div");
  #response = "";
  #citations = [];
  /** Maps the id of each running tool call to the tool's name and its elements. */
  #calls = new Map();
  element = h("article.turn", this.#question, this.#steps, this.#answer, this.#status, this.#evidence);
  hasEnded = false;

  constructor() {
    this.#showStatus("queued");
  }

  get hasQuestion() {
    return this.#question.hasChildNodes();
  }

  setQuestion(message) {
    setChildren(this.#question, message && h("span.visually-hidden", "You: "), message);
  }

  steer(message) {
    this.#question.append(`\n${message}`);
  }

  /** Applies one streamed event of this turn. */
  handleEvent(event) {
    if (this.hasEnded) return;
    switch (event.type) {
      case "heard":
        return this.setQuestion(event.text);
      case "turn_started":
        return this.#showStatus("running");
      case "assistant_delta":
        return this.#showAnswer(this.#response + event.text);
      case "tool_call":
        return this.#startToolCall(event);
      case "tool_progress":
        return this.#calls.forEach(({ name, progress }) => name === event.name && setChildren(progress, event.message));
      case "tool_result":
        return this.#finishToolCall(event.call_id, event.result?.error ? "warning" : "ok");
      case "evidence":
        return this.#showCitations([...this.#citations, event]);
      case "done":
        return this.applyResult(event);
    }
  }

  /** Applies the turn's whole state, from the history or from a `done` event. */
  applyResult({ state, response, evidence, error }) {
    if (this.hasEnded) return;
    this.hasEnded = FINAL_STATES.includes(state);
    if (this.hasEnded) this.#calls.forEach((_, id) => this.#finishToolCall(id, "close"));
    this.#showAnswer(response);
    this.#showStatus(state, error);
    if (evidence.length !== this.#citations.length) this.#showCitations(evidence);
  }

  #showAnswer(response) {
    this.#response = response;
    setChildren(this.#answer, renderMarkdown(response.trim()));
  }

  #startToolCall({ call_id, name }) {
    const spinner = h("span.spinner");
    const progress = h("span.muted");
    this.#calls.set(call_id, { name, spinner, progress });
    this.#steps.append(h("li", spinner, h("span", toolTitle(name)), progress));
  }

  #finishToolCall(id, symbol) {
    const call = this.#calls.get(id);
    this.#calls.delete(id);
    call?.spinner.replaceWith(icon(symbol));
    call?.progress.remove();
  }

  #showStatus(state, error) {
    const fixLink = box.isOwner && /model/.test(error?.code) && h("a", { href: "#/settings/models" }, "Check the model host");
    const views = {
      queued: () => h("p.waiting", h("span.spinner"), "Waiting its turn…"),
      running: () => h("p.waiting.thinking", h("span.spinner"), "Thinking…"),
      cancelled: () => h("p.muted", "Stopped."),
      failed: () => h("p.error-text", toSentence(error.message), " ", fixLink),
    };
    setChildren(this.#status, views[state]?.());
  }

  #showCitations(citations) {
    this.#citations = citations;
    const moments = citations.filter(({ kind }) => kind === "moment").sort((a, b) => a.duration - b.duration);
    const pictures = [...moments, ...citations.filter(({ kind }) => kind !== "moment")].map(citationThumbnail);
    const rest = pictures.splice(Math.min(moments.length || 1, MAX_VISIBLE_PICTURES));
    const collapsed = rest.length > 0 && h("details", h("summary", `More evidence (${rest.length})`), h("div.pictures", rest));
    setChildren(this.#evidence, pictures.length > 0 && h("div.pictures", pictures), collapsed);
  }
}

function citationThumbnail({ kind, age, duration, text, image_url }) {
  const time = age < 0.5 ? "When asked" : `${formatDuration(age)} before`;
  return thumbnail(image_url, kind === "moment" ? `${time} · for ${formatDuration(duration)}` : `${time} · whole screen`, text);
}
