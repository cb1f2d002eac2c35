// Buttons, fields and forms that show when they are busy, and say why they failed.

import { api } from "./api.js";
import { box } from "./box.js";
import { assign, fill, h, icon, uniqueId } from "./dom.js";
import { words } from "./format.js";
import { confirmed, toast } from "./notify.js";

/** The button keeps the focus meanwhile, which a disabled one would lose. */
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

/** `kind` is classes, such as "primary" or "quiet.square". A square one shows its icon alone. */
export function button(label, action, { kind = "plain", symbol, ...attributes } = {}) {
  const isSquare = kind.includes("square");
  const onclick = () => whileBusy(element, action, (message) => toast(message, "failed"));
  const named = isSquare ? { "aria-label": label, title: label } : {};
  const element = h(`button.${kind}`, { type: "button", onclick, ...named, ...attributes });
  return fill(element, symbol && icon(symbol), !isSquare && h("span", label));
}

/** Asks before it deletes what is at `url`. */
export function deleting(name, url, reload) {
  const remove = async () => {
    if (await confirmed(`Delete ${name}?`, "It cannot be brought back.", "Delete")) await api.delete(url).then(reload);
  };
  return button(`Delete ${name}`, remove, { kind: "quiet.square", symbol: "remove" });
}

/** `action` gets the file, and a function that shows how much of it has been sent. */
export function fileButton(label, accept, action) {
  const progress = h("progress", { hidden: true, "aria-label": "Sent so far" });
  const report = (share) => assign(progress, { hidden: share >= 1, value: share });
  const picker = h("input", { type: "file", accept, hidden: true });
  const opener = button(label, () => picker.click(), { symbol: "upload" });
  picker.onchange = async () => {
    const [file] = picker.files;
    if (file) await whileBusy(opener, () => action(file, report), (message) => toast(message, "failed"));
    picker.value = "";
    progress.hidden = true;
  };
  return h("span.row", opener, picker, progress);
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

/** `action` gets the named controls' values and the form. A failure appears in the form, which keeps what was typed. */
export function form(selector, action, ...children) {
  const problem = h("p.problem", { role: "alert" });
  const onsubmit = (event) => {
    event.preventDefault();
    fill(problem);
    const values = Object.fromEntries(new FormData(element));
    whileBusy(event.submitter ?? element, () => action(values, element), (message) => fill(problem, message));
  };
  const element = h(selector, { onsubmit, autocomplete: "off" }, children, problem);
  return element;
}

/** A form of one line of text, which is emptied once it has been taken. */
export function lineForm(label, placeholder, verb, action) {
  const input = h("input", { name: "text", required: true, placeholder, "aria-label": label });
  const submit = async ({ text }, element) => {
    await action(text.trim());
    element.reset();
  };
  return form("form.line", submit, input, h("button.primary", verb));
}

const TONES = {
  ok: ["ready", "live", "completed", "updated", "on", "open", "connected"],
  busy: ["running", "queued", "connecting", "starting", "recording", "importing", "watching", "listening", "thinking", "speaking"],
  plain: ["off", "disabled", "idle", "standby", "cancelled", "unknown", "untried"],
  failed: ["failed", "unavailable"],
};

/** The state of a part or a task. One that is not known here is taken for a warning. */
export function badge(state, label = words(state)) {
  const tone = Object.keys(TONES).find((name) => TONES[name].includes(state)) ?? "warning";
  return h(`span.badge.${tone}`, label);
}

/** What a read-only token cannot use is not shown to it. */
export function forOwner(build) {
  return box.isOwner ? build() : null;
}
