// The Timeline page, which searches and forgets the text that has been on the screen.

import { api } from "../lib/api.js";
import { box } from "../lib/box.js";
import { badge, button, field, form, ownerOnly } from "../lib/controls.js";
import { h, highlight, keepingFocus, onChange, setChildren } from "../lib/dom.js";
import { formatBytes, formatDuration, formatTime, pluralize } from "../lib/format.js";
import { thumbnail } from "../lib/pictures.js";
import { asyncView, emptyState, page, pagedList } from "../lib/states.js";
import { chooseAndForget, forgetMatch } from "./forget.js";

/** A question without keywords gets a summary. */
const SUMMARY_QUERY = "what did I do?";
const STATE_WARNINGS = {
  denied: "A private screen is showing, so nothing is being stored.",
  disk_full: "The disk is full, so nothing is being stored. Forget a stretch, or delete a recording.",
};

export function timelinePage(signal) {
  const actions = h("div.row");
  const status = h("div.stack");
  const body = h("div.stack");
  const showActions = onChange(([isOn, isDisabled]) => {
    const toggle = button(isOn ? "Turn off" : "Turn on", () => setEnabled(!isOn), { kind: isOn ? "plain" : "primary" });
    setChildren(
      actions,
      ownerOnly(() => [
        button("Forget…", chooseAndForget, { symbol: "remove" }),
        !isDisabled && toggle,
      ]),
    );
  });
  const showStatus = onChange((timeline) => setChildren(status, describe(timeline)));
  const showBody = onChange((content) => setChildren(body, content === "search" ? searchForm(signal) : unavailable(content)));

  box.watchStatus(({ timeline }) => {
    const { state, entries } = timeline;
    showActions([!["off", "disabled"].includes(state), state === "disabled"]);
    showStatus(timeline);
    showBody(state === "disabled" || (state === "off" && !entries) ? state : "search");
  }, signal);
  return page("Timeline", "Every text that has been on the screen, however briefly.", actions, status, body);
}

function setEnabled(isOn) {
  return api.patch("/api/eyes", { timeline: isOn }).then(box.refresh);
}

function describe({ state, entries, bytes, retention_days, error }) {
  if (state === "disabled" || (state === "off" && !entries)) return null;
  const warning = STATE_WARNINGS[state] ?? error;
  const summary = `${pluralize(entries, "text")} in ${formatBytes(bytes)}, kept for ${pluralize(retention_days, "day")}`;
  return [h("p.row", badge(state), h("span.muted", summary)), warning && h("p.notice.warning", warning)];
}

function unavailable(state) {
  return state === "disabled"
    ? emptyState(
        "hidden",
        "The timeline is disabled",
        "The configuration forbids it. Allow it in Settings, under Privacy.",
      )
    : emptyState(
        "timeline",
        "The timeline is off",
        "Turn it on to search what the screen showed. Its text is then stored on the box, unencrypted.",
      );
}

function searchForm(signal) {
  const results = h("div", { tabindex: -1 });
  const run = ({ query, when }) => {
    const filters = { query: query.trim() || undefined, when: when.trim() || undefined };
    const request = filters.query || filters.when ? filters : { when: "last hour" };
    const find = (after) => api.tool("eyes_history", { ...request, after }, signal);
    setChildren(results, asyncView(find, (found) => resultList(found, query === SUMMARY_QUERY ? "" : query, find)).element);
  };
  run({ query: "", when: "" });
  const queryInput = h("input", { name: "query", type: "search", placeholder: "disk full" });
  const timeInput = h("input", { name: "when", placeholder: "yesterday afternoon" });
  const summarize = button("What did I do?", () => run({ query: SUMMARY_QUERY, when: timeInput.value.trim() || "today" }));
  const buttons = [h("button.primary", "Search"), summarize];
  const element = form("form.line.search", run, field("Words", queryInput), field("When", timeInput), buttons);
  box.on("erased", () => element.isConnected && keepingFocus(results, () => element.requestSubmit()), signal);
  return [element, results];
}

function resultList(found, query, find) {
  if (!found.matches.length) return emptyState("search", "Nothing was found", "Try fewer words, or another time.");
  return pagedList(found, find, (match) => item(match, query));
}

function item(match, query) {
  const { text, screen, from, duration, still_showing, times, surroundings, image_url, app, title } = match;
  const details = [
    formatTime(from, "medium"),
    still_showing ? "still showing" : `for ${formatDuration(duration)}`,
    times > 1 && `seen ${times} times`,
    box.status.screens.length > 1 && screen,
    app,
    title,
  ];
  const context =
    surroundings && h("details", h("summary", "What else was on the screen"), h("p.screen-text", surroundings));
  const description = h(
    "div",
    h("p.screen-text", highlight(text, query)),
    h("p.muted", details.filter(Boolean).join(" · ")),
    context,
  );
  const forget = () => button(`Forget: ${text.slice(0, 60)}`, () => forgetMatch(match), { kind: "quiet.square", symbol: "remove" });
  return h("li", description, image_url && thumbnail(image_url, "The screen then"), ownerOnly(forget));
}
