// The Watches page, which sets up notifications for events on the screen.

import { api, toSentence } from "../lib/api.js";
import { box } from "../lib/box.js";
import { badge, button, field, form, ownerOnly, select } from "../lib/controls.js";
import { h } from "../lib/dom.js";
import { toast } from "../lib/notify.js";
import { asyncView, card, emptyState, page } from "../lib/states.js";

const CONDITIONS = {
  text_appears: "Text appears",
  text_goes: "Text goes away",
  still: "The screen stays still",
  signal_lost: "The signal is lost",
};
const RESPONSES = { speak: "Say so", clip: "Keep the clip" };
const WEBHOOK_PREFIX = "webhook:";

/** Shows a toast on any page when a watch fires. */
export function announceWatches() {
  box.on("watch", ({ description }) => toast(`A watch has fired: ${description}`, "warning"));
}

export function watchesPage(signal) {
  const list = asyncView(
    () => api.get("/api/watches", signal),
    ({ watches }) => (watches.length ? h("ul.list", watches.map((watch) => item(watch, list.reload))) : noWatches()),
  );
  const newWatchCard = ownerOnly(() => {
    const choices = () => Promise.all([api.get("/api/eyes", signal), api.get("/api/status", signal)]);
    const render = ([{ watches }, { screens }]) => newWatchForm(watches.webhooks, screens, list.reload);
    return card("New watch", null, asyncView(choices, render).element);
  });
  box.on("watch resync done", list.reload, signal);
  return page("Watches", "The box keeps an eye on the screen, so that you need not.", null, newWatchCard, list.element);
}

function noWatches() {
  return emptyState("watches", "No watches", "Add one above, or say “tell me when the build has finished”.");
}

function item({ id, description, repeat }, reload) {
  const remove = () => api.delete(`/api/watches/${id}`).then(reload);
  return h(
    "li",
    h("div", toSentence(description)),
    badge("idle", repeat ? "Every time" : "Once"),
    ownerOnly(() => button(`Remove the watch: ${description}`, remove, { kind: "quiet.square", symbol: "remove" })),
  );
}

function newWatchForm(webhooks, screens, reload) {
  const webhookOptions = Object.fromEntries(webhooks.map((name) => [WEBHOOK_PREFIX + name, `Call the webhook “${name}”`]));
  const condition = select(CONDITIONS, { name: "when", onchange: () => updateFields() });
  const text = field("Text", h("input", { name: "text", required: true, placeholder: "Build finished" }));
  const seconds = field("For seconds", h("input", { name: "seconds", type: "number", required: true, min: 1, value: 30 }));
  const names = Object.fromEntries(screens.map(({ name }) => [name, name]));
  const updateFields = () => {
    for (const [part, isNeeded] of [[text, condition.value.startsWith("text")], [seconds, condition.value === "still"]]) {
      part.hidden = part.querySelector("input").disabled = !isNeeded;
    }
  };
  const add = async ({ then, seconds, repeat, ...watch }, element) => {
    const response = then.startsWith(WEBHOOK_PREFIX) ? { then: "webhook", webhook: then.slice(WEBHOOK_PREFIX.length) } : { then };
    await api.post("/api/watches", { ...watch, ...response, seconds: seconds && Number(seconds), repeat: Boolean(repeat) });
    element.reset();
    updateFields();
    await reload();
  };
  updateFields();
  const fields = h(
    "div.fields",
    field("When", condition),
    text,
    seconds,
    screens.length > 1 && field("On the screen", select(names, { name: "screen" })),
    field("Then", select({ ...RESPONSES, ...webhookOptions }, { name: "then" })),
  );
  const repeat = h("label.check", h("input", { type: "checkbox", name: "repeat" }), "Every time, not only once");
  return form("form.stack", add, fields, h("div.row.space-between", repeat, h("button.primary", "Add watch")));
}
