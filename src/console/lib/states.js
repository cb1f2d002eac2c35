// The layout of a page, and its loading, empty and error states.

import { button } from "./controls.js";
import { h, icon, onChange, setChildren } from "./dom.js";
import { coalesce } from "./time.js";

export function page(title, summary, actions, ...content) {
  const heading = h("div", h("h1", { tabindex: -1 }, title), h("p.muted", summary));
  return h("div.page", h("header", heading, h("div.row", actions)), content);
}

export function card(title, actions, ...content) {
  return h("section.card", h("header", h("h2", title), h("div.row", actions)), content);
}

export function emptyState(symbol, title, advice, ...actions) {
  return h("div.empty", icon(symbol), h("p.title", title), h("p", advice), actions);
}

export function loadingState(message = "Loading…") {
  return h("p.waiting", { role: "status" }, h("span.spinner"), message);
}

export function errorState(error, retry) {
  const element = emptyState("warning", "That did not work", error.message, button("Try again", retry, { symbol: "again" }));
  element.setAttribute("role", "alert");
  return element;
}

/**
 * Returns an element that renders the result of `load`. `reload` renders again only if the result has
 * changed.
 */
export function asyncView(load, render) {
  const element = h("div.async-view", loadingState());
  const show = onChange(({ value, message }) => {
    const hadFocus = element.contains(document.activeElement);
    setChildren(element, message ? errorState({ message }, reload) : render(value));
    if (hadFocus) element.focus();
  });
  const reload = coalesce(async () => {
    show(await load().then((value) => ({ value }), ({ message }) => ({ message })));
  });
  element.tabIndex = -1;
  reload();
  return { element, reload };
}
