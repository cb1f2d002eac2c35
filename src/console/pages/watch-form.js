// The form that sets a watch.

import { api } from "../lib/api.js";
import { field, form, select } from "../lib/controls.js";
import { h } from "../lib/dom.js";

const CONDITIONS = {
  text_appears: "Text appears",
  text_goes: "Text goes away",
  still: "The screen stays still",
  signal_lost: "The signal is lost",
};
const SUBJECTS = { text: "These words", regex: "A regular expression", image: "An image" };
const RESPONSES = { speak: "Say so", clip: "Keep the clip" };
const WEBHOOK_PREFIX = "webhook:";

function toBase64(file) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result.slice(reader.result.indexOf(",") + 1));
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(file);
  });
}

export function newWatchForm({ webhooks, screens }, reload) {
  const webhookOptions = Object.fromEntries(webhooks.map((name) => [WEBHOOK_PREFIX + name, `Call the webhook “${name}”`]));
  const condition = select(CONDITIONS, { name: "when", onchange: () => updateFields() });
  const text = field("Text", h("input", { name: "text", required: true, placeholder: "Build finished" }));
  const subject = select(SUBJECTS, { onchange: () => updateFields() });
  const subjectField = field("Look for", subject);
  const regex = field("Regular expression", h("input", { name: "regex", required: true, placeholder: "error [0-9]+" }));
  const image = field("PNG or JPEG", h("input", { name: "image", type: "file", required: true, accept: "image/png,image/jpeg" }));
  const region = field("Only in the region", h("input", { name: "region", placeholder: "400x100+20+600" }));
  const seconds = field("For seconds", h("input", { name: "seconds", type: "number", required: true, min: 1, value: 30 }));
  const names = Object.fromEntries(screens.map((name) => [name, name]));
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
