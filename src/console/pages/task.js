// The page of one task: its steps beside the live screen, and controls to steer, answer and stop it.

import { api } from "../lib/api.js";
import { box } from "../lib/box.js";
import { badge, button, deleteButton, inlineForm, ownerOnly } from "../lib/controls.js";
import { h, icon, onChange, setChildren } from "../lib/dom.js";
import { toolTitle } from "../lib/format.js";
import { toast } from "../lib/notify.js";
import { thumbnail } from "../lib/pictures.js";
import { card, errorState, loadingState, page } from "../lib/states.js";
import { coalesce } from "../lib/time.js";
import { showLive } from "../screen/live.js";
import { Picture } from "../screen/picture.js";

const isActive = ({ state }) => state === "queued" || state === "running";

export function taskBadge({ state, pending_action: pending }) {
  return pending ? badge("waiting", pending.kind === "wakeup" ? "Asleep" : "Needs you") : badge(state);
}

/** Returns the button that answers a task's question. The user declines by stopping the task. */
export function replyButtons({ id, pending_action: pending }) {
  const reply = (label, user_message) => button(label, () => respond(id, user_message), { kind: "primary.large" });
  if (pending?.kind === "confirmation") return reply("Allow", "yes");
  return pending?.kind === "user_action" && reply("I have done it", "Done.");
}

function respond(id, user_message) {
  return api.post(`/api/tasks/${id}/respond`, { user_message });
}

export function taskPage(signal, id) {
  const summary = h("div.stack", loadingState());
  const controls = h("div.stack");
  const steps = h("ol.episode");
  const activity = h("div");
  const picture = new Picture();
  const showSummary = onChange((task) =>
    setChildren(summary, task.error ? errorState(task.error, update) : renderSummary(task)),
  );
  const showControls = onChange(([isActive, needsAnswer]) =>
    setChildren(controls, ownerOnly(() => (isActive ? taskControls(id, needsAnswer) : deleteControl(id)))),
  );

  const update = coalesce(async () => {
    try {
      const { steps: allSteps, ...task } = await api.get(`/api/tasks/${id}/episode`, signal);
      showSummary(task);
      showControls([isActive(task), task.pending_action?.kind === "user_action"]);
      steps.append(...allSteps.slice(steps.children.length).map(renderStep));
      const isWorking = task.state === "running" && !task.pending_action;
      if (!isWorking) setChildren(activity, !allSteps.length && h("p.muted", "It has taken no step."));
      else if (!activity.querySelector(".waiting")) setChildren(activity, loadingState("Thinking…"));
    } catch ({ message }) {
      showSummary({ error: { message } });
    }
  });
  const onToolEvent = ({ type, task_id, name, message }) => {
    if (String(task_id) !== id) return;
    setChildren(activity, loadingState(type === "tool_result" ? "Thinking…" : (message ?? `${toolTitle(name)}…`)));
    update();
  };
  box.on("task resync", update, signal);
  box.on("tool_call tool_progress tool_result", onToolEvent, signal);
  showLive(picture, null, signal);
  update();

  const back = h("a.button.quiet", { href: "#/tasks" }, icon("back"), "All tasks");
  const left = h(
    "div.stack",
    h("section.card", { "aria-label": "Goal" }, summary, controls),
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
    result && h("p.result", result),
  ];
}

function taskControls(id, needsAnswer) {
  const steer = (goal) => api.patch(`/api/tasks/${id}`, { goal }).then(() => toast("The task now follows the new goal."));
  return [
    needsAnswer && inlineForm("Your answer", "Answer it", "Answer", (text) => respond(id, text)),
    inlineForm("New goal", "Give it a new goal", "Steer", steer),
    button("Stop", () => api.post(`/api/tasks/${id}/cancel`), { kind: "danger.huge", symbol: "stop" }),
  ];
}

function deleteControl(id) {
  return h("div.row", deleteButton(`task ${id}`, `/api/tasks/${id}`, () => location.assign("#/tasks")));
}

function renderStep({ tool, arguments: args, result, before_url, after_url }) {
  const { observation_id: _, ...shownArgs } = Object(args);
  const preview = result?.error ?? Object.values(shownArgs).flat().join(", ");
  const title = h("summary", icon(result?.error ? "warning" : "ok"), h("strong", toolTitle(tool)), h("span.excerpt", preview));
  const record = h("pre", { tabindex: 0 }, JSON.stringify({ arguments: args, result }, null, 2));
  const pictures = before_url && h("div.pictures", thumbnail(before_url, "Before"), thumbnail(after_url, "After"));
  return h("li", h("details", title, record), pictures);
}
