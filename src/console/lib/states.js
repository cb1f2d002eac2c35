// The frame of a page, and its loading, empty and failed states.

import { button } from "./controls.js";
import { fill, h, icon, onChange } from "./dom.js";
import { coalesced } from "./time.js";

export function page(title, summary, actions, ...content) {
  const heading = h("div", h("h1", { tabindex: -1 }, title), h("p.muted", summary));
  return h("div.page", h("header", heading, h("div.row", actions)), content);
}

export function card(title, actions, ...content) {
  return h("section.card", h("header", h("h2", title), h("div.row", actions)), content);
}

export function empty(symbol, title, advice, ...actions) {
  return h("div.empty", icon(symbol), h("p.title", title), h("p", advice), actions);
}

export function waiting(message = "Loading…") {
  return h("p.waiting", { role: "status" }, h("span.spinner"), message);
}

export function failure(error, retry) {
  const element = empty("warning", "That did not work", error.message, button("Try again", retry, { symbol: "again" }));
  element.setAttribute("role", "alert");
  return element;
}

/** An element that shows what `load` gives. `reload` leaves it alone unless that has changed. */
export function loaded(load, render) {
  const element = h("div.loaded", waiting());
  const show = onChange(({ value, message }) => {
    const hadFocus = element.contains(document.activeElement);
    fill(element, message ? failure({ message }, reload) : render(value));
    if (hadFocus) element.focus();
  });
  const reload = coalesced(async () => {
    show(await load().then((value) => ({ value }), ({ message }) => ({ message })));
  });
  element.tabIndex = -1;
  reload();
  return { element, reload };
}
