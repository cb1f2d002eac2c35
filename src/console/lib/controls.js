// Buttons, fields and forms that show when they are busy, and say why they failed.

import { api } from "./api.js";
import { box } from "./box.js";
import { h, icon, setAttributes, setChildren, uniqueId } from "./dom.js";
import { humanize } from "./format.js";
import { renderInline } from "./markdown.js";
import { confirmAction, toast } from "./notify.js";
import { kept } from "./work.js";

export function toastFailure(error) {
  if (error.name === "AbortError") return;
  const element = toast(error.message, "failed");
  box.afterOutage(error, () => element.remove());
}

/** Shows an error in `element`, and in a toast too if the user has left its page. */
export function showFailure(element, error) {
  const text = h("span", renderInline(error.message));
  setChildren(element, text);
  box.afterOutage(error, () => text.replaceWith("The connection was lost, and is back. Try again."));
  if (!element.isConnected) toastFailure(error);
}

/** Marks the element as busy while `work` runs. Disabling it would make it lose the focus. */
async function whileBusy(element, work, onError) {
  if (element.hasAttribute("aria-busy")) return;
  element.setAttribute("aria-busy", "true");
  try {
    await work();
  } catch (error) {
    if (error.name !== "AbortError") onError(error);
  } finally {
    element.removeAttribute("aria-busy");
  }
}

/** `kind` holds CSS classes, such as "primary" or "quiet.square". A square button shows only its icon. */
export function button(label, action, { kind = "plain", symbol, ...attributes } = {}) {
  const isSquare = kind.includes("square");
  const onclick = () => whileBusy(element, action, toastFailure);
  const labelAttributes = isSquare ? { "aria-label": label, title: label } : {};
  const element = h(`button.${kind}`, { type: "button", onclick, ...labelAttributes, ...attributes });
  return setChildren(element, symbol && icon(symbol), !isSquare && h("span", label));
}

/** Deletes `url`. If another viewer has done that already, so much the better. */
export function deleteIfPresent(url) {
  return api.delete(url).catch((error) => error.status === 404 || Promise.reject(error));
}

/** Returns a button that asks for confirmation and then deletes `url`. */
export function deleteButton(name, url, reload) {
  const remove = async () => {
    if (await confirmAction(`Delete ${name}?`, "It cannot be brought back.", "Delete")) await deleteIfPresent(url).then(reload);
  };
  return button(`Delete ${name}`, remove, { kind: "quiet.square", symbol: "remove" });
}

/** `action` receives the chosen file and a callback for the upload's progress. Both outlast a visit to another page. */
export function fileButton(label, accept, action) {
  const element = kept(label, () => {
    const progress = h("progress", { hidden: true, "aria-label": "Sent so far" });
    const errorText = h("p.error-text", { role: "alert" });
    const onProgress = (fraction) => setAttributes(progress, { hidden: fraction >= 1, value: fraction });
    const picker = h("input", { type: "file", accept, hidden: true });
    const openButton = button(label, () => picker.click(), { symbol: "upload" });
    picker.onchange = async () => {
      const [file] = picker.files;
      setChildren(errorText);
      if (file) await whileBusy(openButton, () => element.action(file, onProgress), (error) => showFailure(errorText, error));
      picker.value = "";
      progress.hidden = true;
    };
    return h("div.row", openButton, picker, progress, errorText);
  });
  return Object.assign(element, { action });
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
    whileBusy(event.submitter ?? element, () => action(values, element), (error) => showFailure(errorText, error));
  };
  const element = h(selector, { onsubmit, autocomplete: "off" }, children, errorText);
  return element;
}

/** Returns a form with one text input, which is cleared after a successful submit unless the user has typed on. */
export function inlineForm(label, placeholder, submitLabel, action) {
  const input = h("input", { name: "text", required: true, placeholder, "aria-label": label });
  const submit = async ({ text }, element) => {
    await action(text.trim());
    if (input.value === text) element.reset();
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
