// Telling and asking the user: toasts, words for screen readers, and dialogs.

import { h, icon, uniqueId } from "./dom.js";

const TOAST_MILLISECONDS = { ok: 4000, warning: 12_000, failed: 12_000 };
const MOST_TOASTS = 3;

/** `tone` is ok, warning or failed. */
export function toast(message, tone = "ok") {
  const toasts = document.getElementById("toasts");
  const dismiss = h("button.quiet.square", { "aria-label": "Dismiss", onclick: () => note.remove() }, icon("close"));
  const note = h(`div.toast.${tone}`, icon(tone), h("p", message), dismiss);
  toasts.append(note);
  if (toasts.children.length > MOST_TOASTS) toasts.firstChild.remove();
  setTimeout(() => note.remove(), TOAST_MILLISECONDS[tone]);
}

export function announce(message) {
  document.getElementById("announcer").replaceChildren(h("p", message));
}

/** Gives the `value` of the button that closed it, or "" for Escape. */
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

export async function confirmed(question, consequence, verb) {
  const buttons = [h("button", { autofocus: true }, "Cancel"), h("button.danger", { value: "yes" }, verb)];
  return (await dialog(question, h("p", consequence), buttons)) === "yes";
}

/** For what is shown only once. Browsers give plain HTTP no clipboard, so a click selects it. */
export function reveal(title, secret, advice) {
  const done = h("button.primary", { autofocus: true }, "Done");
  return dialog(title, [h("code.secret", secret), h("p.muted", advice)], [done]);
}
