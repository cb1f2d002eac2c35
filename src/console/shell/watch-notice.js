// A notice on every page of the watches that have fired since the user last looked, also while no tab was open.

import { api } from "../lib/api.js";
import { box } from "../lib/box.js";
import { button } from "../lib/controls.js";
import { h, icon, keepingFocus, onChange, setChildren } from "../lib/dom.js";
import { formatTime } from "../lib/format.js";
import { ROOT } from "../lib/root.js";
import { coalesce } from "../lib/time.js";

/** This holds the time of the latest firing that was seen. Several boxes may share an origin. */
const STORAGE_KEY = `seen firing ${ROOT.pathname}`;

export function watchNotice() {
  const element = h("div", { role: "status", tabindex: -1 });
  let firings = [];
  const markSeen = () => {
    localStorage.setItem(STORAGE_KEY, firings[0].time);
    render();
  };
  const show = onChange(([latest, count]) =>
    keepingFocus(element, () => setChildren(element, latest && notice(latest, count, markSeen))),
  );
  const render = () => {
    const seen = new Date(localStorage.getItem(STORAGE_KEY) ?? 0);
    const unseen = firings.filter(({ time }) => new Date(time) > seen);
    const [{ description, time, error } = {}] = unseen;
    show([time && { description, time, error }, unseen.length]);
  };
  const update = coalesce(async () => {
    const reply = await api.get("/api/watches/firings").catch((error) => box.afterOutage(error, update));
    firings = reply?.firings.sort((a, b) => new Date(b.time) - new Date(a.time)) ?? firings;
    render();
  });
  box.on("watch watches resync", update);
  addEventListener("storage", render);
  return element;
}

function notice({ description, time, error }, count, markSeen) {
  const title = count > 1 ? `Watches have fired ${count} times, last` : "A watch has fired";
  const link = h("a.excerpt", { href: "#/watches", onclick: markSeen }, `${title} at ${formatTime(time, "medium")}`);
  return h(
    `div.notice.${error ? "failed" : "warning"}`,
    icon("watches"),
    h("p", link, h("span.excerpt", description), error && `But ${error}.`),
    button("Dismiss the notice", markSeen, { kind: "quiet.square", symbol: "close" }),
  );
}
