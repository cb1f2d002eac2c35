// The question about a recording. It goes on while the user is on another page, and its answer waits for them.

import { postStream, toSentence } from "../lib/api.js";
import { box } from "../lib/box.js";
import { form } from "../lib/controls.js";
import { h, setAttributes, setChildren } from "../lib/dom.js";
import { formatRange } from "../lib/format.js";
import { renderInline, renderMarkdown } from "../lib/markdown.js";
import { card } from "../lib/states.js";
import { guardTabDuring, kept } from "../lib/work.js";

/** `onProgress` is called whenever more has been studied, until `signal` is aborted. */
export function analysisCard(url, onProgress, signal) {
  const element = kept(url, () => buildCard(url));
  element.addEventListener("studied", onProgress, { signal });
  return element;
}

function buildCard(url) {
  const result = h("div.stack", { role: "status" });
  const ask = async (query) => {
    const progress = h("progress", { "aria-label": "Studied so far" });
    setChildren(result, progress);
    try {
      // Whoever asks again may have mended the host that refused.
      for await (const event of postStream(`${url}/analyze`, { query, stream: true, retry: true })) {
        if (event.type === "error") throw new Error(toSentence(event.error.message));
        element.dispatchEvent(new Event("studied"));
        if (event.type !== "progress") return setChildren(result, renderAnswer(event));
        setAttributes(progress, { value: event.done_seconds, max: event.total_seconds });
      }
      throw new Error("The box stopped before it had an answer. Ask again; what it has studied is kept.");
    } finally {
      progress.remove();
    }
  };
  const input = h("input", { name: "query", required: true, placeholder: "When did the test fail?", "aria-label": "Question" });
  const question = form("form.line", ({ query }) => guardTabDuring(ask(query)), input, h("button.primary", "Ask"));
  const element = card("Ask about it", null, question, result);
  // The answer may quote a part of the recording that has just been forgotten.
  box.on("erased", () => result.querySelector(".answer")?.remove());
  return element;
}

function renderAnswer({ state, answer, failed }) {
  const gaps = failed.map((gap) => `${formatRange(gap)} (${gap.error})`).join("; ");
  const warning = `Not all of it was studied${gaps && `: ${gaps}`}. Ask again to try the rest.`;
  return [
    answer && h("div.answer.markdown", renderMarkdown(answer)),
    state !== "completed" && h("div.notice.warning", h("p", renderInline(warning))),
  ];
}
