// Buttons, fields and forms that show when they are busy, and say why they failed.

import { api } from "./api.js";
import { box } from "./box.js";
import { h, icon, setAttributes, setChildren, uniqueId } from "./dom.js";
import { humanize } from "./format.js";
import { confirmAction, toast } from "./notify.js";

/** Marks the element as busy while `work` runs. Disabling it would make it lose the focus. */
async function whileBusy(element, work, onError) {
  if (element.hasAttribute("aria-busy")) return;
  element.setAttribute("aria-busy", "true");
  try {
    await work();
  } catch (error) {
    if (error.name !== "AbortError") onError(error.message);
  } finally {
    element.removeAttribute("aria-busy");
  }
}

/** `kind` holds CSS classes, such as "primary" or "quiet.square". A square button shows only its icon. */
export function button(label, action, { kind = "plain", symbol, ...attributes } = {}) {
  const isSquare = kind.includes("square");
  const onclick = () => whileBusy(element, action, (message) => toast(message, "failed"));
  const labelAttributes = isSquare ? { "aria-label": label, title: label } : {};
  const element = h(`button.${kind}`, { type: "button", onclick, ...labelAttributes, ...attributes });
  return setChildren(element, symbol && icon(symbol), !isSquare && h("span", label));
}

/** Returns a button that asks for confirmation and then deletes `url`. */
export function deleteButton(name, url, reload) {
  const remove = async () => {
    if (await confirmAction(`Delete ${name}?`, "It cannot be brought back.", "Delete")) await api.delete(url).then(reload);
  };
  return button(`Delete ${name}`, remove, { kind: "quiet.square", symbol: "remove" });
}

/** `action` receives the chosen file and a callback for the upload's progress. */
export function fileButton(label, accept, action) {
  const progress = h("progress", { hidden: true, "aria-label": "Sent so far" });
  const onProgress = (fraction) => setAttributes(progress, { hidden: fraction >= 1, value: fraction });
  const picker = h("input", { type: "file", accept, hidden: true });
  const openButton = button(label, () => picker.click(), { symbol: "upload" });
  picker.onchange = async () => {
    const [file] = picker.files;
    if (file) await whileBusy(openButton, () => action(file, onProgress), (message) => toast(message, "failed"));
    picker.value = "";
    progress.hidden = true;
  };
  return h("span.row", openButton, picker, progress);
}

export function field(label, control, hint) {
  control.id ||= uniqueId();
  if (hint) control.setAttribute("aria-describedby", `${control.id}-hint`);
  const help = hint && h("p.hint", { id: `${control.id}-hint` }, hint);
  return h("div.field", h("label", { for: control.id }, label), control, help);
}

export function select(options, attributes = {}) {
  return h("select", attributes, Object.entries(options).map(([value, label]) => h("option", { value }, label)));
}

/** `action` receives the form's values and the form. An error is shown in the form, which keeps its input. */
export function form(selector, action, ...children) {
  const errorText = h("p.error-text", { role: "alert" });
  const onsubmit = (event) => {
    event.preventDefault();
    setChildren(errorText);
    const values = Object.fromEntries(new FormData(element));
    whileBusy(event.submitter ?? element, () => action(values, element), (message) => setChildren(errorText, message));
  };
  const element = h(selector, { onsubmit, autocomplete: "off" }, children, errorText);
  return element;
}

/** Returns a form with one text input, which is cleared after a successful submit. */
export function inlineForm(label, placeholder, submitLabel, action) {
  const input = h("input", { name: "text", required: true, placeholder, "aria-label": label });
  const submit = async ({ text }, element) => {
    await action(text.trim());
    element.reset();
  };
  return form("form.line", submit, input, h("button.primary", submitLabel));
}

const TONES = {
  ok: ["ready", "live", "completed", "updated", "on", "open", "connected"],
  busy: [
    "running",
    "queued",
    "connecting",
    "starting",
    "recording",
    "importing",
    "watching",
    "listening",
    "thinking",
    "speaking",
  ],
  plain: ["off", "disabled", "idle", "standby", "cancelled", "unknown", "untried"],
  failed: ["failed", "unavailable"],
};

/** Returns a badge for the state of a component or a task. An unknown state is shown as a warning. */
export function badge(state, label = humanize(state)) {
  const tone = Object.keys(TONES).find((name) => TONES[name].includes(state)) ?? "warning";
  return h(`span.badge.${tone}`, label);
}

/** Builds an element only for the owner, so a read-only token never sees controls that it cannot use. */
export function ownerOnly(build) {
  return box.isOwner ? build() : null;
}
