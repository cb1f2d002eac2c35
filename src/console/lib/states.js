// The layout of a page, and its loading, empty and error states.

import { box } from "./box.js";
import { button } from "./controls.js";
import { h, icon, keepingFocus, onChange, setChildren } from "./dom.js";
import { renderInline } from "./markdown.js";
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
  const advice = renderInline(error.message);
  const element = emptyState("warning", "That did not work", advice, button("Try again", retry, { symbol: "again" }));
  element.setAttribute("role", "alert");
  return element;
}

/**
 * Returns an element that renders the result of `load`. `reload` renders again only if the result has changed.
 * An outage leaves the last result in place, since the shell says that it may be out of date.
 */
export function asyncView(load, render) {
  const element = h("div.async-view", { tabindex: -1 }, loadingState());
  let hasValue = false;
  const show = onChange(({ value, error }) => {
    hasValue = !error;
    keepingFocus(element, () => setChildren(element, error ? errorState(error, reload) : render(value)));
  });
  const reload = coalesce(async () => {
    const outcome = await load().then((value) => ({ value }), (error) => ({ error, message: error.message }));
    if (outcome.error?.name === "AbortError") return;
    if (outcome.error) box.afterOutage(outcome.error, () => element.isConnected && reload());
    if (!hasValue || outcome.error?.code !== "unreachable") show(outcome);
  });
  reload();
  return { element, reload };
}

/** Returns an `asyncView` that follows the box: it reloads at each of `events`, and when some may have been missed. */
export function liveView(events, signal, load, render) {
  const view = asyncView(load, render);
  box.on(`resync ${events}`, view.reload, signal);
  return view;
}

/** Lists a first page of `{ matches, next }`. "Show more" gets the page after it from `fetchPage(next)`. */
export function pagedList({ matches, next }, fetchPage, renderItem) {
  const list = h("ul.list", matches.map(renderItem));
  const count = h("span.muted", { role: "status" });
  const more = button("Show more", async () => {
    const page = await fetchPage(next);
    const items = page.matches.map(renderItem);
    list.append(...items);
    next = page.next;
    if (items.length) Object.assign(items[0], { tabIndex: -1 }).focus();
    update();
  });
  const update = () => {
    more.hidden = !next;
    setChildren(count, next ? `The first ${list.children.length}. There are more.` : `${list.children.length} in all`);
  };
  update();
  return [list, h("div.row", more, count)];
}

/** Does the same for a list that is all at hand, but may be too long to draw. */
export function longList(all, renderItem, pageSize = 100) {
  const pageAt = (start) => ({ matches: all.slice(start, start + pageSize), next: all.length > start + pageSize && start + pageSize });
  return all.length > pageSize ? pagedList(pageAt(0), pageAt, renderItem) : h("ul.list", all.map(renderItem));
}
