// One turn of the conversation: a question and its streamed answer.

import { toSentence } from "../lib/api.js";
import { box } from "../lib/box.js";
import { h, icon, onChange, setChildren } from "../lib/dom.js";
import { formatDuration, formatTime, toolTitle } from "../lib/format.js";
import { renderInline, renderMarkdown } from "../lib/markdown.js";
import { thumbnail } from "../lib/pictures.js";

const FINAL_STATES = ["completed", "cancelled", "failed"];
/** Further pictures are collapsed under "More evidence". */
const MAX_VISIBLE_PICTURES = 4;

export class Turn {
  #time = h("p.asked-at");
  #question = h("p.question");
  #steps = h("ul.steps");
  #answer = h("div.answer.markdown");
  #evidence = h("div.evidence");
  #status = h("div");
  #response = "";
  #citations = [];
  /** Maps the id of each running tool call to the tool's name and its elements. */
  #calls = new Map();
  element = h("article.turn", this.#time, this.#question, this.#steps, this.#answer, this.#status, this.#evidence);
  #state = "queued";
  /** True while this page has had every event since the answer began, so that their words add up to it. */
  isFollowed = false;

  constructor() {
    this.#showStatus([this.#state]);
  }

  get hasEnded() {
    return FINAL_STATES.includes(this.#state);
  }

  get isRunning() {
    return this.#state === "running";
  }

  /** The time is shown because an answer's own times, such as "3 s ago", count back from it. */
  setQuestion(message, askedAt) {
    if (message) this.#showQuestion(message);
    if (askedAt) setChildren(this.#time, h("time", { datetime: askedAt }, formatTime(askedAt, "medium")));
  }

  /** Applies one streamed event of this turn. */
  handleEvent(event) {
    if (event.type === "heard") return this.setQuestion(event.text);
    if (this.hasEnded) return;
    if (event.type === "done") return this.applyResult(event);
    if (!this.isRunning) this.#setState("running");
    switch (event.type) {
      case "turn_started":
        this.isFollowed = true;
        return this.#setContent("", []);
      case "assistant_delta":
        return this.isFollowed && this.#setContent(this.#response + event.text, this.#citations);
      case "evidence":
        return this.isFollowed && this.#setContent(this.#response, [...this.#citations, event]);
      case "tool_call":
        return this.#startToolCall(event);
      case "tool_progress":
        return this.#calls.forEach(({ name, progress }) => name === event.name && setChildren(progress, event.message));
      case "tool_result":
        return this.#finishToolCall(event.call_id, event.result?.error ? "warning" : "ok");
    }
  }

  /** Applies the turn's whole state, unless its events have told more already. */
  applyResult({ state, response, evidence, error }) {
    if (!FINAL_STATES.includes(state) && (this.hasEnded || this.isFollowed)) return;
    this.#setState(state, error);
    this.#setContent(response, evidence);
  }

  #setState(state, error) {
    this.#state = state;
    if (this.hasEnded) this.#calls.forEach((_, id) => this.#finishToolCall(id, "close"));
    this.#showStatus([state, error]);
  }

  #setContent(response, citations) {
    [this.#response, this.#citations] = [response, citations];
    this.#showAnswer(response);
    this.#showCitations(citations.map(({ kind, age, duration, text, image_url }) => ({ kind, age, duration, text, image_url })));
  }

  #showQuestion = onChange((message) => setChildren(this.#question, h("span.visually-hidden", "Question: "), message));
  #showAnswer = onChange((response) => setChildren(this.#answer, renderMarkdown(response.trim())));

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

  #showStatus = onChange(([state, error]) => {
    const fixLink = box.isOwner && /model/.test(error?.code) && h("a", { href: "#/settings/models" }, "Check the model host");
    const views = {
      queued: () => h("p.waiting", h("span.spinner"), "Waiting its turn…"),
      running: () => h("p.waiting.thinking", h("span.spinner"), "Thinking…"),
      cancelled: () => h("p.muted", "Stopped."),
      failed: () => h("p.error-text", renderInline(toSentence(error.message)), " ", fixLink),
    };
    setChildren(this.#status, views[state]?.());
  });

  #showCitations = onChange((citations) => {
    const moments = citations.filter(({ kind }) => kind === "moment").sort((a, b) => a.duration - b.duration);
    const pictures = [...moments, ...citations.filter(({ kind }) => kind !== "moment")].map(citationThumbnail);
    const rest = pictures.splice(Math.min(moments.length || 1, MAX_VISIBLE_PICTURES));
    const collapsed = rest.length > 0 && h("details", h("summary", `More evidence (${rest.length})`), h("div.pictures", rest));
    setChildren(this.#evidence, pictures.length > 0 && h("div.pictures", pictures), collapsed);
  });
}

function citationThumbnail({ kind, age, duration, text, image_url }) {
  const time = age < 0.5 ? "When asked" : `${formatDuration(age)} before`;
  return thumbnail(image_url, kind === "moment" ? `${time} · for ${formatDuration(duration)}` : `${time} · whole screen`, text);
}
