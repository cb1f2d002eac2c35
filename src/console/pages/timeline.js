// The Timeline page: searching the text that has been on the screen, and forgetting it.

import { api } from "../lib/api.js";
import { box } from "../lib/box.js";
import { badge, button, field, form, forOwner, select } from "../lib/controls.js";
import { fill, h, marked, onChange } from "../lib/dom.js";
import { bytes, count, duration, when } from "../lib/format.js";
import { dialog, toast } from "../lib/notify.js";
import { thumbnail } from "../lib/pictures.js";
import { empty, loaded, page } from "../lib/states.js";

const SPANS = { "last 10 minutes": "The last 10 minutes", "last hour": "The last hour", today: "Today", all: "Everything" };
const TROUBLES = {
  denied: "A private screen is showing, so nothing is being stored.",
  backing_off: "Video is playing, so the screen is read less often.",
  disk_full: "The disk is full, so nothing is being stored. Forget a stretch, or delete a recording.",
};

export function timelinePage(signal) {
  const [actions, standing, body] = [h("div.row"), h("div.stack"), h("div.stack")];
  const searchAgain = () => body.querySelector("form")?.requestSubmit();
  const showActions = onChange(([isOn, isDisabled]) => {
    const toggle = button(isOn ? "Turn off" : "Turn on", () => turn(!isOn), { kind: isOn ? "plain" : "primary" });
    fill(actions, forOwner(() => [button("Forget…", () => forget().then(searchAgain), { symbol: "remove" }), !isDisabled && toggle]));
  });
  const showStanding = onChange((timeline) => fill(standing, describe(timeline)));
  const showBody = onChange((content) => fill(body, content === "search" ? search(signal) : unavailable(content)));

  box.follow(({ timeline }) => {
    const { state, entries } = timeline;
    showActions([!["off", "disabled"].includes(state), state === "disabled"]);
    showStanding(timeline);
    showBody(state === "disabled" || (state === "off" && !entries) ? state : "search");
  }, signal);
  return page("Timeline", "Every text that has been on the screen, however briefly.", actions, standing, body);
}

function turn(isOn) {
  return api.patch("/api/eyes", { timeline: isOn }).then(box.refresh);
}

function describe({ state, entries, bytes: size, retention_days, error }) {
  if (state === "disabled" || (state === "off" && !entries)) return null;
  const trouble = TROUBLES[state] ?? error;
  const kept = `${count(entries, "text")} in ${bytes(size)}, kept for ${count(retention_days, "day")}`;
  return [h("p.row", badge(state), h("span.muted", kept)), trouble && h("p.notice.warning", trouble)];
}

function unavailable(state) {
  return state === "disabled"
    ? empty("hidden", "The timeline is disabled", "The configuration forbids it. Allow it in Settings, under Privacy.")
    : empty("timeline", "The timeline is off", "Turn it on to search what the screen showed. Its text is then stored on the box, unencrypted.");
}

function search(signal) {
  const results = h("div");
  const run = ({ query, when }) => {
    const asked = { query: query.trim() || undefined, when: when.trim() || undefined };
    const find = () => api.tool("eyes_history", asked.query || asked.when ? asked : { when: "last hour" }, signal);
    fill(results, loaded(find, ({ matches }) => found(matches, query)).element);
  };
  run({ query: "", when: "" });
  const words = h("input", { name: "query", type: "search", placeholder: "disk full" });
  const time = h("input", { name: "when", placeholder: "yesterday afternoon" });
  return [form("form.line.search", run, field("Words", words), field("When", time), h("button.primary", "Search")), results];
}

function found(matches, query) {
  if (!matches.length) return empty("search", "Nothing was found", "Try fewer words, or another time. New text takes a few seconds to arrive.");
  return [h("p.unseen", { role: "status" }, count(matches.length, "result")), h("ul.list", matches.map((match) => item(match, query)))];
}

function item({ text, screen, from, duration: shown, still_showing, times, surroundings, image_url, app, title }, query) {
  const facts = [
    when(from, "medium"),
    still_showing ? "still showing" : `for ${duration(shown)}`,
    times > 1 && `seen ${times} times`,
    box.status.screens.length > 1 && screen,
    app,
    title,
  ];
  const around = surroundings && h("details", h("summary", "What else was on the screen"), h("p.screen-text", surroundings));
  const words = h("div", h("p.screen-text", marked(text, query)), h("p.muted", facts.filter(Boolean).join(" · ")), around);
  return h("li", words, image_url && thumbnail(image_url, "The screen then"));
}

async function forget() {
  const span = select(SPANS);
  const warning = h("p", "Its timeline, clips, recordings, task steps and conversation are erased for good.");
  const buttons = [h("button", "Cancel"), h("button.danger", { value: "yes" }, "Forget")];
  if ((await dialog("Forget a stretch of time", [field("Stretch", span), warning], buttons)) !== "yes") return;
  await api.post("/api/eyes/forget", { when: span.value });
  toast(`${SPANS[span.value]} has been forgotten.`);
  await box.refresh();
}
