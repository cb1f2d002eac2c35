// The Watches page: having the box tell when something happens on the screen.

import { api, sentence } from "../lib/api.js";
import { box } from "../lib/box.js";
import { badge, button, field, form, forOwner, select } from "../lib/controls.js";
import { h } from "../lib/dom.js";
import { toast } from "../lib/notify.js";
import { card, empty, loaded, page } from "../lib/states.js";

const CONDITIONS = {
  text_appears: "Text appears",
  text_goes: "Text goes away",
  still: "The screen stays still",
  signal_lost: "The signal is lost",
};
const RESPONSES = { speak: "Say so", clip: "Keep the clip" };
const WEBHOOK = "webhook:";

/** On whichever page is open. */
export function announceWatches() {
  box.on("watch", ({ description }) => toast(`A watch has fired: ${description}`, "warning"));
}

export function watchesPage(signal) {
  const list = loaded(
    () => api.get("/api/watches", signal),
    ({ watches }) => (watches.length ? h("ul.list", watches.map((watch) => item(watch, list.reload))) : none()),
  );
  const adding = forOwner(() => {
    const choices = () => Promise.all([api.get("/api/eyes", signal), api.get("/api/status", signal)]);
    const render = ([{ watches }, { screens }]) => newWatch(watches.webhooks, screens, list.reload);
    return card("New watch", null, loaded(choices, render).element);
  });
  box.on("watch resync done", list.reload, signal);
  return page("Watches", "The box keeps an eye on the screen, so that you need not.", null, adding, list.element);
}

function none() {
  return empty("watches", "No watches", "Add one above, or say “tell me when the build has finished”.");
}

function item({ id, description, repeat }, reload) {
  const remove = () => api.delete(`/api/watches/${id}`).then(reload);
  return h(
    "li",
    h("div", sentence(description)),
    badge("idle", repeat ? "Every time" : "Once"),
    forOwner(() => button(`Remove the watch: ${description}`, remove, { kind: "quiet.square", symbol: "remove" })),
  );
}

function newWatch(webhooks, screens, reload) {
  const calls = Object.fromEntries(webhooks.map((name) => [WEBHOOK + name, `Call the webhook “${name}”`]));
  const condition = select(CONDITIONS, { name: "when", onchange: () => fit() });
  const text = field("Text", h("input", { name: "text", required: true, placeholder: "Build finished" }));
  const seconds = field("For seconds", h("input", { name: "seconds", type: "number", required: true, min: 1, value: 30 }));
  const names = Object.fromEntries(screens.map(({ name }) => [name, name]));
  const fit = () => {
    for (const [part, isNeeded] of [[text, condition.value.startsWith("text")], [seconds, condition.value === "still"]]) {
      part.hidden = part.querySelector("input").disabled = !isNeeded;
    }
  };
  const add = async ({ then, seconds, repeat, ...watch }, element) => {
    const response = then.startsWith(WEBHOOK) ? { then: "webhook", webhook: then.slice(WEBHOOK.length) } : { then };
    await api.post("/api/watches", { ...watch, ...response, seconds: seconds && Number(seconds), repeat: Boolean(repeat) });
    element.reset();
    fit();
    await reload();
  };
  fit();
  const fields = h(
    "div.fields",
    field("When", condition),
    text,
    seconds,
    screens.length > 1 && field("On the screen", select(names, { name: "screen" })),
    field("Then", select({ ...RESPONSES, ...calls }, { name: "then" })),
  );
  const repeat = h("label.check", h("input", { type: "checkbox", name: "repeat" }), "Every time, not only once");
  return form("form.stack", add, fields, h("div.row.apart", repeat, h("button.primary", "Add watch")));
}
