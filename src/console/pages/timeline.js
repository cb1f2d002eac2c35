// The Timeline page, which searches and forgets the text that has been on the screen.

import { api } from "../lib/api.js";
import { box } from "../lib/box.js";
import { badge, button, field, form, ownerOnly, select } from "../lib/controls.js";
import { h, highlight, onChange, setChildren } from "../lib/dom.js";
import { formatBytes, formatDuration, formatTime, pluralize } from "../lib/format.js";
import { confirmAction, dialog, toast } from "../lib/notify.js";
import { thumbnail } from "../lib/pictures.js";
import { asyncView, emptyState, page } from "../lib/states.js";

const FORGET_RANGES = {
  "last 10 minutes": "The last 10 minutes",
  "last hour": "The last hour",
  today: "Today",
  all: "Everything",
};
const FORGOTTEN_NAMES = {
  incidents: "Incidents",
  entries: "Lines of the timeline",
  clips: "Clips",
  segments: "Parts of recordings",
  turns: "Answers",
  memories: "Memories",
  goals: "Goals of tasks",
  firings: "Firings of watches",
  steps: "Steps of tasks",
  replaced: "Restores that can then no longer be undone",
  damaged: "Damaged databases, each whole",
};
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
  const searchAgain = () => body.querySelector("form")?.requestSubmit();
  const showActions = onChange(([isOn, isDisabled]) => {
    const toggle = button(isOn ? "Turn off" : "Turn on", () => setEnabled(!isOn), { kind: isOn ? "plain" : "primary" });
    setChildren(
      actions,
      ownerOnly(() => [
        button("Forget…", () => forget().then(searchAgain), { symbol: "remove" }),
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
  const results = h("div");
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
  return [
    form("form.line.search", run, field("Words", queryInput), field("When", timeInput), buttons),
    results,
  ];
}

function resultList({ matches, next }, query, find) {
  if (!matches.length)
    return emptyState("search", "Nothing was found", "Try fewer words, or another time.");
  const items = (page) => page.map((match) => item(match, query));
  const list = h("ul.list", items(matches));
  const more = button("Show more", async () => {
    const page = await find(next);
    list.append(...items(page.matches));
    next = page.next;
    more.hidden = !next;
  });
  return [h("p.visually-hidden", { role: "status" }, pluralize(matches.length, "result")), list, next && more];
}

function item({ text, screen, from, duration, still_showing, times, surroundings, image_url, app, title }, query) {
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
  return h("li", description, image_url && thumbnail(image_url, "The screen then"));
}

async function forget() {
  const range = select(FORGET_RANGES);
  const text = h("input", { type: "text", maxlength: 200 });
  const fields = [field("Stretch", range), field("Only what holds this text", text, "Leave it empty to forget all of the stretch.")];
  const buttons = [h("button.primary", { value: "yes" }, "Continue"), h("button", "Cancel")];
  if ((await dialog("Forget a stretch of time or a text", fields, buttons)) !== "yes") return;
  const request = { when: range.value, text: text.value.trim() || undefined };
  const { forgotten } = await api.post("/api/eyes/forget", { ...request, dry_run: true });
  const counts = Object.entries(FORGOTTEN_NAMES).map(([kind, name]) => `${name}: ${forgotten[kind]}`);
  if (!(await confirmAction("Erase this for good?", counts.join(" · "), "Forget"))) return;
  await api.post("/api/eyes/forget", request);
  toast("It has been forgotten.");
  await box.refresh();
}
