// Toasts, announcements for screen readers, and dialogs.

import { followFullScreen, h, icon, uniqueId } from "./dom.js";
import { renderInline } from "./markdown.js";

const TOAST_MILLISECONDS = { ok: 4000, warning: 12_000, failed: 12_000 };
const MAX_TOASTS = 3;

const toasts = followFullScreen(document.getElementById("toasts"));
const announcer = followFullScreen(document.getElementById("announcer"));
// A question is about the page on which it was asked. A secret stays, because it is shown only once.
addEventListener("hashchange", () => document.querySelectorAll("dialog:not(.lasting)").forEach((it) => it.close()));

/** `tone` is "ok", "warning" or "failed". */
export function toast(message, tone = "ok") {
  const dismiss = h("button.quiet.square", { "aria-label": "Dismiss", onclick: () => element.remove() }, icon("close"));
  const element = h(`div.toast.${tone}`, icon(tone), h("p", renderInline(message)), dismiss);
  [...toasts.children].find((earlier) => earlier.textContent === element.textContent)?.remove();
  toasts.append(element);
  if (toasts.children.length > MAX_TOASTS) toasts.firstChild.remove();
  setTimeout(() => element.remove(), TOAST_MILLISECONDS[tone]);
  return element;
}

export function announce(message) {
  announcer.replaceChildren(h("p", message));
}

/** Resolves to the `value` of the button that closed the dialog, or to "" for Escape. */
export function dialog(title, body, buttons = [], selector = "dialog") {
  const id = uniqueId();
  const close = h("button.quiet.square", { "aria-label": "Close", type: "button", onclick: () => element.close() }, icon("close"));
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

/** `consequence` is a sentence, or elements. */
export async function confirmAction(question, consequence, confirmLabel) {
  const buttons = [h("button", { autofocus: true }, "Cancel"), h("button.danger", { value: "yes" }, confirmLabel)];
  const body = typeof consequence === "string" ? h("p", consequence) : consequence;
  return (await dialog(question, body, buttons)) === "yes";
}

/** Shows a secret that is displayed only once. Plain HTTP has no clipboard API, so a click selects the text. */
export function showSecret(title, secret, advice) {
  const done = h("button.primary", { autofocus: true }, "Done");
  return dialog(title, [h("code.secret", secret), h("p.muted", advice)], [done], "dialog.lasting");
}
