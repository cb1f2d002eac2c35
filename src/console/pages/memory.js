// The Memory page: what the box has been told to remember.

import { api } from "../lib/api.js";
import { badge, button, forOwner, lineForm } from "../lib/controls.js";
import { fill, h } from "../lib/dom.js";
import { when } from "../lib/format.js";
import { confirmed } from "../lib/notify.js";
import { empty, loaded, page } from "../lib/states.js";

const MOST_SHOWN = 200;

export function memoryPage(signal) {
  const filter = h("input.filter", { type: "search", placeholder: "Filter", "aria-label": "Filter the memories" });
  const list = loaded(() => api.get("/api/memories", signal), ({ memories }) => {
    filter.hidden = !memories.length;
    if (!memories.length) return empty("memory", "Nothing is remembered yet", "Write something above, or say “remember that…”.");
    const [newestFirst, shown] = [memories.toSorted((a, b) => b.id - a.id), h("div")];
    filter.oninput = () => fill(shown, matching(newestFirst, filter.value, list.reload));
    filter.oninput();
    return shown;
  });
  const save = (text) => api.tool("save_memory", { text }).then(list.reload);
  return page(
    "Memory",
    "What the box recalls in conversations and tasks.",
    filter,
    forOwner(() => lineForm("New memory", "The build server needs F11 for its boot menu", "Remember", save)),
    list.element,
  );
}

function matching(memories, query, reload) {
  const found = memories.filter(({ text }) => text.toLowerCase().includes(query.trim().toLowerCase()));
  if (!found.length) return empty("search", "No memory has those words", "Try a part of a word.");
  const more = found.length > MOST_SHOWN && h("p.muted", `These are the newest ${MOST_SHOWN}. Filter them to find others.`);
  return [h("ul.list", found.slice(0, MOST_SHOWN).map((memory) => item(memory, reload))), more];
}

function item({ id, text, origin, saved_at }, reload) {
  const forget = async () => {
    if (await confirmed("Forget this memory?", text, "Forget")) await api.tool("forget_memory", { id }).then(reload);
  };
  return h(
    "li",
    h("div", h("p", text), h("p.muted", when(saved_at))),
    origin === "screen" && badge("screen", "From the screen"),
    forOwner(() => button(`Forget: ${text.slice(0, 60)}`, forget, { kind: "quiet.square", symbol: "remove" })),
  );
}
