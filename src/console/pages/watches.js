// The Watches page, which sets up notifications for events on the screen, and lists the times that they fired.

import { api, toSentence } from "../lib/api.js";
import { box } from "../lib/box.js";
import { badge, button, deleteIfPresent, ownerOnly } from "../lib/controls.js";
import { h } from "../lib/dom.js";
import { formatTime } from "../lib/format.js";
import { renderInline } from "../lib/markdown.js";
import { thumbnail } from "../lib/pictures.js";
import { card, emptyState, liveView, longList, page } from "../lib/states.js";
import { newWatchForm } from "./watch-form.js";

const FIRINGS_PAGE_SIZE = 50;

export function watchesPage(signal) {
  const list = watchList(signal);
  const newWatchCard = ownerOnly(() => {
    const choices = async () => {
      const { watches, screens } = await api.get("/api/status", signal);
      return { webhooks: watches.webhooks, screens: screens.map(({ name }) => name) };
    };
    return card("New watch", null, liveView("settings", signal, choices, (it) => newWatchForm(it, list.reload)).element);
  });
  const firings = liveView(
    "watch watches",
    signal,
    () => api.get("/api/watches/firings", signal),
    ({ firings }) => (firings.length ? longList(firings, firing, FIRINGS_PAGE_SIZE) : h("p.hint", "No watch has fired yet.")),
  );
  const content = [newWatchCard, list.element, card("Fired", null, firings.element)];
  return page("Watches", "The box keeps an eye on the screen, so that you need not.", null, ...content);
}

/** A watch that is removed here keeps its row, with an undo. So no other moves under the pointer. */
function watchList(signal) {
  const removed = new Map();
  const load = async () => {
    const { watches } = await api.get("/api/watches", signal);
    const gone = [...removed.values()].filter(({ id }) => !watches.some((watch) => watch.id === id));
    return [...watches, ...gone].sort((a, b) => a.id - b.id);
  };
  const remove = async ({ id, description }) => {
    removed.set(id, { id, description, isRemoved: true });
    await deleteIfPresent(`/api/watches/${id}`);
    await view.reload();
  };
  const restore = async ({ id }) => {
    await api.post(`/api/watches/${id}/restore`);
    removed.delete(id);
    await view.reload();
  };
  const row = (watch) => (watch.isRemoved ? removedItem(watch, restore) : item(watch, remove));
  // A watch's error follows the state of its screen and of OCR, which only the status has.
  const view = liveView("watches status", signal, load, (watches) => (watches.length ? h("ul.list", watches.map(row)) : noWatches()));
  box.on("erased", () => removed.clear(), signal);
  return view;
}

function noWatches() {
  return emptyState("watches", "No watches", "Add one above, or say “tell me when the build has finished”.");
}

function item(watch, remove) {
  const { description, repeat, error } = watch;
  return h(
    "li",
    h("div", toSentence(description), errorText(error)),
    error ? badge("failed", "Not working") : badge("idle", repeat ? "Every time" : "Once"),
    ownerOnly(() => button(`Remove the watch: ${description}`, () => remove(watch), { kind: "quiet.square", symbol: "remove" })),
  );
}

function removedItem(watch, restore) {
  const undo = button("Undo", () => restore(watch), { symbol: "again" });
  return h("li", undo, h("div.muted", `Removed: ${toSentence(watch.description)}`));
}

function firing({ description, time, text, image_url, error }) {
  const when = h("p.muted", h("time", { datetime: time }, formatTime(time, "medium")));
  const details = h("div", toSentence(description), text && h("p.screen-text", text), when, errorText(error));
  return h("li", details, image_url && thumbnail(image_url, "The screen then"));
}

function errorText(error) {
  return error && h("p.error-text", renderInline(toSentence(error)));
}
