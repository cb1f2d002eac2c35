// The page of one task: its steps beside the live screen, and controls to steer, answer and stop it.

import { api } from "../lib/api.js";
import { box } from "../lib/box.js";
import { badge, button, deleteButton, inlineForm } from "../lib/controls.js";
import { h, icon, keepingFocus, keyedChildren, setChildren } from "../lib/dom.js";
import { toolTitle } from "../lib/format.js";
import { renderMarkdown } from "../lib/markdown.js";
import { toast } from "../lib/notify.js";
import { thumbnail } from "../lib/pictures.js";
import { card, liveView, loadingState, page } from "../lib/states.js";
import { showLive } from "../screen/live.js";
import { Picture } from "../screen/picture.js";

const NOTES = {
  answer: ["chat", "You answered:"],
  earlier_goal: ["again", "The goal was changed. Until here it was:"],
  forgotten: ["hidden", "Steps of this task were forgotten."],
};

const isActive = ({ state }) => state === "queued" || state === "running";

export function taskBadge({ state, pending_action: pending }) {
  return pending ? badge("waiting", pending.kind === "wakeup" ? "Asleep" : "Needs you") : badge(state);
}

/** The box refuses the answer if the task has gone on to another question, as after another viewer's answer. */
export function respond({ id, pending_action: pending }, user_message) {
  return api.post(`/api/tasks/${id}/respond`, { user_message, question: pending.message });
}

export function taskPage(signal, id) {
  const controls = h("div.stack", { tabindex: -1 });
  const steps = h("ol.episode");
  const activity = h("div");
  const picture = new Picture();
  const showEpisode = keyedChildren(steps, (entry) => (entry.tool ? renderStep(entry) : renderNote(entry)));
  const showControls = keyedChildren(controls, ({ control, ...task }) => CONTROLS[control](task));

  /** `episode` is null once the task has been deleted. */
  const show = (episode) => {
    const entries = episode ? inOrder(episode) : [];
    showEpisode(entries);
    keepingFocus(controls, () => showControls(episode && box.isOwner ? controlsOf(episode) : []));
    const isWorking = episode?.state === "running" && !episode.pending_action;
    if (!isWorking) setChildren(activity, episode && !entries.length && h("p.muted", "It has taken no step."));
    else if (!activity.querySelector(".waiting")) setChildren(activity, loadingState("Thinking…"));
  };
  const load = async () => {
    const url = `/api/tasks/${id}/episode`;
    const episode = await api.get(url, signal).catch((error) => (error.status === 404 ? null : Promise.reject(error)));
    show(episode);
    return episode && { ...episode, steps: null, notes: null };
  };
  const summary = liveView("task", signal, load, (task) => (task ? renderSummary(task) : h("p", "There is no such task.")));
  const onToolEvent = ({ type, task_id, name, message }) => {
    if (String(task_id) !== id) return;
    setChildren(activity, loadingState(type === "tool_result" ? "Thinking…" : (message ?? `${toolTitle(name)}…`)));
    summary.reload();
  };
  box.on("tool_call tool_progress tool_result", onToolEvent, signal);
  showLive(picture, null, signal);

  const back = h("a.button.quiet", { href: "#/tasks" }, icon("back"), "All tasks");
  const left = h(
    "div.stack",
    h("section.card", { "aria-label": "Goal" }, summary.element, controls),
    card("Steps", null, steps, activity),
  );
  return page(`Task ${id}`, null, back, h("div.split", left, h("div.side-panel", picture.element)));
}

function renderSummary(task) {
  const { goal, result, revision, pending_action: pending } = task;
  return [
    h("div.row", taskBadge(task), revision > 1 && h("span.muted", `Goal ${revision}`)),
    h("p.goal", goal),
    pending && h("p.notice.warning", pending.message),
    result && h("div.markdown", renderMarkdown(result)),
  ];
}

const CONTROLS = {
  answer: (task) => inlineForm("Your answer", "Answer it", "Answer", (text) => respond(task, text)),
  steer({ id }) {
    const steer = (goal) => api.patch(`/api/tasks/${id}`, { goal }).then(() => toast("The task now follows the new goal."));
    return inlineForm("New goal", "Give it a new goal", "Steer", steer);
  },
  stop: ({ id }) => button("Stop", () => api.post(`/api/tasks/${id}/cancel`), { kind: "danger.huge", symbol: "stop" }),
  remove: ({ id }) => h("div.row", deleteButton(`task ${id}`, `/api/tasks/${id}`, () => location.assign("#/tasks"))),
};

/** Each control names only what it depends on, so that a change of the task leaves what is typed in it. */
function controlsOf({ id, state, pending_action }) {
  if (!isActive({ state })) return [{ control: "remove", id }];
  const answer = pending_action?.kind === "user_action" ? [{ control: "answer", id, pending_action }] : [];
  return [...answer, { control: "steer", id }, { control: "stop", id }];
}

/** Merges the notes into the steps. */
function inOrder({ steps, notes }) {
  const place = (entry) => entry.id ?? entry.after_step + 0.5;
  return [...steps, ...notes.map((note, number) => ({ ...note, number }))].sort((a, b) => place(a) - place(b));
}

function renderNote({ kind, text }) {
  const [symbol, title] = NOTES[kind];
  return h("li.note", icon(symbol), h("p", h("strong", title), " ", text));
}

function renderStep({ tool, arguments: args, result, before_url, after_url }) {
  const { observation_id: _, ...shownArgs } = Object(args);
  const preview = result?.error ?? Object.values(shownArgs).flat().map(describeArgument).join(", ");
  const title = h("summary", icon(result?.error ? "warning" : "ok"), h("strong", toolTitle(tool)), h("span.excerpt", preview));
  const record = h("pre", { tabindex: 0 }, JSON.stringify({ arguments: args, result }, null, 2));
  const pictures = before_url && h("div.pictures", thumbnail(before_url, "Before"), thumbnail(after_url, "After"));
  return h("li", h("details", title, record), pictures);
}

function describeArgument(value) {
  return typeof value === "object" ? JSON.stringify(value) : value;
}
