// Toasts, announcements for screen readers, and dialogs.

import { h, icon, uniqueId } from "./dom.js";

const TOAST_MILLISECONDS = { ok: 4000, warning: 12_000, failed: 12_000 };
const MAX_TOASTS = 3;

const toasts = document.getElementById("toasts");
// Nothing outside the element that fills the screen is shown.
document.addEventListener("fullscreenchange", () => (document.fullscreenElement ?? document.body).append(toasts));

/** `tone` is "ok", "warning" or "failed". */
export function toast(message, tone = "ok") {
  const dismiss = h("button.quiet.square", { "aria-label": "Dismiss", onclick: () => element.remove() }, icon("close"));
  const element = h(`div.toast.${tone}`, icon(tone), h("p", message), dismiss);
  toasts.append(element);
  if (toasts.children.length > MAX_TOASTS) toasts.firstChild.remove();
  setTimeout(() => element.remove(), TOAST_MILLISECONDS[tone]);
}

export function announce(message) {
  document.getElementById("announcer").replaceChildren(h("p", message));
}

/** Resolves to the `value` of the button that closed the dialog, or to "" for Escape. */
export function dialog(title, body, buttons = [], selector = "dialog") {
  const id = uniqueId();
  const close = h("button.quiet.square", { "aria-label": "Close" }, icon("close"));
  const form = h("form", { method: "dialog" }, h("header", h("h2", { id }, title), close), body);
  if (buttons.length) form.append(h("footer.row", buttons));
  const element = h(selector, { "aria-labelledby": id }, form);
  document.body.append(element);
  element.showModal();
  return new Promise((resolve) => {
    element.onclose = () => {
      element.remove();
      resolve(element.returnValue);
    };
  });
}

export async function confirmAction(question, consequence, confirmLabel) {
  const buttons = [h("button", { autofocus: true }, "Cancel"), h("button.danger", { value: "yes" }, confirmLabel)];
  return (await dialog(question, h("p", consequence), buttons)) === "yes";
}

/** Shows a secret that is displayed only once. Plain HTTP has no clipboard API, so a click selects the text. */
export function showSecret(title, secret, advice) {
  const done = h("button.primary", { autofocus: true }, "Done");
  return dialog(title, [h("code.secret", secret), h("p.muted", advice)], [done]);
}
