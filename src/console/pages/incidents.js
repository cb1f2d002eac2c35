// The Incidents page, which shows what was on the screen before each loss of signal, reset or stop screen.

import { api } from "../lib/api.js";
import { badge } from "../lib/controls.js";
import { h } from "../lib/dom.js";
import { formatTime, humanize, pluralize } from "../lib/format.js";
import { thumbnail } from "../lib/pictures.js";
import { card, emptyState, liveView, page } from "../lib/states.js";

export function incidentsPage(signal) {
  // The ages are left out, or each poll would redraw the list and close what the user has opened.
  const load = async () => (await api.get("/api/incidents", signal)).incidents.map(({ age, ...incident }) => ({
    ...incident,
    time: formatTime(incident.time),
    first_time: formatTime(incident.first_time),
  }));
  const render = (incidents) => (incidents.length ? h("div.stack", incidents.map(item)) : noIncidents());
  const list = liveView("status", signal, load, render);
  return page("Incidents", "What the screen showed before it went dark, restarted or stopped.", null, list.element);
}

function noIncidents() {
  return emptyState("incidents", "No incidents", "The last eight are kept until the box is paused or restarted.");
}

function item({ screen, cause, time, first_time, count, restarts, headline, text, pictures, withheld }) {
  const facts = [
    `Screen “${screen}”`,
    count > 1 && `${count} times since ${first_time}`,
    restarts > 0 && pluralize(restarts, "restart"),
    withheld && "the deny list hides some of it",
  ];
  return card(
    time,
    badge(cause, humanize(cause)),
    h("p.muted", facts.filter(Boolean).join(", ")),
    headline && h("p.screen-text", headline),
    pictures.length > 0 && h("div.row", pictures.map((url, index) => thumbnail(url, `Picture ${index + 1}`))),
    text && h("details", h("summary", "All the text"), h("p.screen-text", text)),
  );
}
