// The Memory page: what the box has been told to remember.

import { api } from "../lib/api.js";
import { badge, button, inlineForm, ownerOnly } from "../lib/controls.js";
import { h, setChildren } from "../lib/dom.js";
import { formatTime, matcher } from "../lib/format.js";
import { confirmAction } from "../lib/notify.js";
import { emptyState, liveView, longList, page } from "../lib/states.js";

export function memoryPage(signal) {
  const filter = h("input.filter", { type: "search", placeholder: "Filter", "aria-label": "Filter the memories" });
  const list = liveView(
    "memories",
    signal,
    () => api.get("/api/memories", signal),
    ({ memories }) => {
      filter.hidden = !memories.length;
      if (!memories.length)
        return emptyState("memory", "Nothing is remembered yet", "Write something above, or say “remember that…”.");
      const newestFirst = memories.toSorted((a, b) => b.id - a.id);
      const results = h("div.stack");
      filter.oninput = () => setChildren(results, filteredList(newestFirst, filter.value, list.reload));
      filter.oninput();
      return results;
    },
  );
  const save = (text) => api.tool("save_memory", { text }).then(list.reload);
  return page(
    "Memory",
    "What the box recalls in conversations and tasks.",
    filter,
    ownerOnly(() => inlineForm("New memory", "The build server needs F11 for its boot menu", "Remember", save)),
    list.element,
  );
}

function filteredList(memories, query, reload) {
  const isMatch = matcher(query);
  const found = memories.filter(({ text }) => isMatch(text));
  if (!found.length) return emptyState("search", "No memory has those words", "Try a part of a word.");
  return longList(found, (memory) => item(memory, reload));
}

function item({ id, text, origin, saved_at }, reload) {
  const forget = async () => {
    if (await confirmAction("Forget this memory?", text, "Forget")) await api.tool("forget_memory", { id }).then(reload);
  };
  return h(
    "li",
    h("div", h("p", text), h("p.muted", formatTime(saved_at))),
    origin === "screen" && badge("screen", "From the screen"),
    ownerOnly(() => button(`Forget: ${text.slice(0, 60)}`, forget, { kind: "quiet.square", symbol: "remove" })),
  );
}
