// The Watches page, which sets up notifications for events on the screen.

import { api, toSentence } from "../lib/api.js";
import { box } from "../lib/box.js";
import { badge, button, field, form, ownerOnly, select } from "../lib/controls.js";
import { h } from "../lib/dom.js";
import { formatTime } from "../lib/format.js";
import { toast } from "../lib/notify.js";
import { asyncView, card, emptyState, page } from "../lib/states.js";

const CONDITIONS = {
  text_appears: "Text appears",
  text_goes: "Text goes away",
  still: "The screen stays still",
  signal_lost: "The signal is lost",
};
const SUBJECTS = { text: "These words", regex: "A regular expression", image: "An image" };
const RESPONSES = { speak: "Say so", clip: "Keep the clip" };
const WEBHOOK_PREFIX = "webhook:";
const MAX_SHOWN_FIRINGS = 50;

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
  const firings = asyncView(
    () => api.get("/api/watches/firings", signal),
    ({ firings }) => (firings.length ? h("ul.list", firings.slice(0, MAX_SHOWN_FIRINGS).map(firing)) : h("p.hint", "No watch has fired yet.")),
  );
  box.on("watch resync done", list.reload, signal);
  box.on("watch resync", firings.reload, signal);
  const content = [newWatchCard, list.element, card("Fired", null, firings.element)];
  return page("Watches", "The box keeps an eye on the screen, so that you need not.", null, ...content);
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

function firing({ description, time, text }) {
  return h("li", h("div", toSentence(description), text && h("p.hint", text)), h("time", { datetime: time }, formatTime(time, "medium")));
}

function toBase64(file) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result.slice(reader.result.indexOf(",") + 1));
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(file);
  });
}

function newWatchForm(webhooks, screens, reload) {
  const webhookOptions = Object.fromEntries(webhooks.map((name) => [WEBHOOK_PREFIX + name, `Call the webhook “${name}”`]));
  const condition = select(CONDITIONS, { name: "when", onchange: () => updateFields() });
  const text = field("Text", h("input", { name: "text", required: true, placeholder: "Build finished" }));
  const subject = select(SUBJECTS, { onchange: () => updateFields() });
  const subjectField = field("Look for", subject);
  const regex = field("Regular expression", h("input", { name: "regex", required: true, placeholder: "error [0-9]+" }));
  const image = field("PNG or JPEG", h("input", { name: "image", type: "file", required: true, accept: "image/png,image/jpeg" }));
  const region = field("Only in the region", h("input", { name: "region", placeholder: "400x100+20+600" }));
  const seconds = field("For seconds", h("input", { name: "seconds", type: "number", required: true, min: 1, value: 30 }));
  const names = Object.fromEntries(screens.map(({ name }) => [name, name]));
  const updateFields = () => {
    const sought = condition.value.startsWith("text") && subject.value;
    const needs = [
      [subjectField, sought],
      [text, sought === "text"],
      [regex, sought === "regex"],
      [image, sought === "image"],
      [seconds, condition.value === "still"],
      [region, condition.value !== "signal_lost"],
    ];
    for (const [part, isNeeded] of needs) part.hidden = part.querySelector("input, select").disabled = !isNeeded;
  };
  const add = async ({ then, seconds, repeat, image, region, ...watch }, element) => {
    const response = then.startsWith(WEBHOOK_PREFIX) ? { then: "webhook", webhook: then.slice(WEBHOOK_PREFIX.length) } : { then };
    const details = { seconds: seconds && Number(seconds), image: image && (await toBase64(image)), region: region || undefined };
    await api.post("/api/watches", { ...watch, ...response, ...details, repeat: Boolean(repeat) });
    element.reset();
    updateFields();
    await reload();
  };
  updateFields();
  const fields = h(
    "div.fields",
    field("When", condition),
    subjectField,
    text,
    regex,
    image,
    seconds,
    region,
    screens.length > 1 && field("On the screen", select(names, { name: "screen" })),
    field("Then", select({ ...RESPONSES, ...webhookOptions }, { name: "then" })),
  );
  const repeat = h("label.check", h("input", { type: "checkbox", name: "repeat" }), "Every time, not only once");
  return form("form.stack", add, fields, h("div.row.space-between", repeat, h("button.primary", "Add watch")));
}
