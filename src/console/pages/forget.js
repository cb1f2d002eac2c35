// The dialogs that forget a stretch of time or a text, after showing what will go.

import { api } from "../lib/api.js";
import { box } from "../lib/box.js";
import { field, select } from "../lib/controls.js";
import { h } from "../lib/dom.js";
import { formatTime } from "../lib/format.js";
import { confirmAction, dialog, toast } from "../lib/notify.js";

/** Each of these ends at the moment of forgetting. */
const PRESETS = { "last 10 minutes": "The last 10 minutes", "last hour": "The last hour", today: "Today", all: "Everything" };
const MAX_TEXT_CHARS = 200;
const MAX_SHOWN_LINES = 6;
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

const formatStretch = ({ from, until }) => `${formatTime(from, "medium")} to ${formatTime(until, "medium")}`;

export async function chooseAndForget() {
  const preset = select({ ...PRESETS, "": "Another time…" }, { onchange: () => updateFields() });
  const typed = h("input", { required: true, placeholder: "yesterday from 3pm to 4pm" });
  const typedField = field("Time", typed);
  const updateFields = () => (typedField.hidden = typed.disabled = Boolean(preset.value));
  const text = h("input", { type: "text", minlength: 2, maxlength: MAX_TEXT_CHARS });
  const textField = field("Only what holds this text", text, "Leave it empty to forget all of the stretch.");
  const buttons = [h("button.primary", { value: "yes" }, "Continue"), h("button", { formnovalidate: true }, "Cancel")];
  updateFields();
  if ((await dialog("Forget a stretch of time or a text", [field("Stretch", preset), typedField, textField], buttons)) !== "yes") return;
  await forget({ when: preset.value || typed.value, text: text.value.trim() || undefined });
}

/** Offers to forget a result of the timeline. */
export async function forgetMatch({ text, from, until }) {
  const choices = [
    h("p.screen-text.clamped", text),
    h("button.large", { value: "text" }, "This text, wherever it was"),
    h("button.large", { value: "stretch" }, `All that was shown from ${formatStretch({ from, until })}`),
  ];
  const choice = await dialog("What is to be forgotten?", choices);
  // A text is matched by whole words, and the end of a stretch is not part of it.
  const words = text.length > MAX_TEXT_CHARS ? text.slice(0, MAX_TEXT_CHARS).replace(/\s\S*$/, "") : text;
  const end = new Date(Math.max(Date.parse(until), Date.parse(from) + 1)).toISOString();
  if (choice) await forget(choice === "text" ? { when: "all", text: words } : { when: `${from} to ${end}` });
}

async function forget({ when, text }) {
  const preview = await api.post("/api/eyes/forget", { when, text, dry_run: true });
  // What was shown is what goes, however long the user takes to answer.
  const pinned = when === "all" ? when : when in PRESETS ? `since ${preview.from}` : `${preview.from} to ${preview.until}`;
  const listing = !text && (await api.tool("eyes_history", { when: pinned }).catch(() => null));
  if (!(await confirmAction("Erase this for good?", describe(preview, when, text, listing?.matches ?? []), "Forget"))) return;
  await api.post("/api/eyes/forget", { when: pinned, text });
  toast("It has been forgotten.");
  await box.refresh();
}

function describe({ forgotten, ...stretch }, when, text, lines) {
  const time = when === "all" ? "of any time" : `from ${formatStretch(stretch)}`;
  const counts = Object.entries(FORGOTTEN_NAMES).filter(([kind]) => forgotten[kind] > 0);
  const sample = lines.slice(0, MAX_SHOWN_LINES).map((line) => h("li.screen-text.excerpt", line.text));
  return [
    h("p", text ? ["All that holds ", h("q.screen-text", text), `, ${time}:`] : `All that is kept of the screen ${time}:`),
    counts.length ? h("ul.bullets", counts.map(([kind, name]) => h("li", `${name}: ${forgotten[kind]}`))) : h("p", "Nothing of it is stored."),
    sample.length > 0 && h("ul.sample", { "aria-label": "The first lines" }, sample, lines.length > sample.length && h("li", "…")),
    h("p.muted", "The last minute goes too, if it reaches into that time. Imported videos, documents and backups stay."),
  ];
}
