// One task: its steps beside the live screen, and the ways to steer, answer and stop it.

import { api } from "../lib/api.js";
import { box } from "../lib/box.js";
import { badge, button, forOwner, lineForm } from "../lib/controls.js";
import { fill, h, icon, onChange } from "../lib/dom.js";
import { toolTitle } from "../lib/format.js";
import { toast } from "../lib/notify.js";
import { thumbnail } from "../lib/pictures.js";
import { card, failure, page, waiting } from "../lib/states.js";
import { coalesced } from "../lib/time.js";
import { showLive } from "../screen/live.js";
import { Picture } from "../screen/picture.js";

const isOpen = ({ state }) => state === "queued" || state === "running";

export function taskBadge({ state, pending_action: pending }) {
  return pending ? badge("waiting", pending.kind === "wakeup" ? "Asleep" : "Needs you") : badge(state);
}

/** The buttons that answer what a task asks. Stopping it is the way to say no. */
export function answers({ id, pending_action: pending }) {
  const reply = (label, user_message) => button(label, () => respond(id, user_message), { kind: "primary.large" });
  if (pending?.kind === "confirmation") return reply("Allow", "yes");
  return pending?.kind === "user_action" && reply("I have done it", "Done.");
}

function respond(id, user_message) {
  return api.post(`/api/tasks/${id}/respond`, { user_message });
}

export function taskPage(signal, id) {
  const [summary, controls, steps, doing] = [h("div.stack", waiting()), h("div.stack"), h("ol.episode"), h("div")];
  const picture = new Picture();
  const showSummary = onChange((task) => fill(summary, task.error ? failure(task.error, update) : about(task)));
  const showControls = onChange(([isOpen, asks]) => fill(controls, isOpen && forOwner(() => steering(id, asks))));

  const update = coalesced(async () => {
    try {
      const { steps: taken, ...task } = await api.get(`/api/tasks/${id}/episode`, signal);
      showSummary(task);
      showControls([isOpen(task), task.pending_action?.kind === "user_action"]);
      steps.append(...taken.slice(steps.children.length).map(step));
      const isWorking = task.state === "running" && !task.pending_action;
      if (!isWorking) fill(doing, !taken.length && h("p.muted", "It has taken no step."));
      else if (!doing.querySelector(".waiting")) fill(doing, waiting("Thinking…"));
    } catch ({ message }) {
      showSummary({ error: { message } });
    }
  });
  const follow = ({ type, task_id, name, message }) => {
    if (String(task_id) !== id) return;
    fill(doing, waiting(type === "tool_result" ? "Thinking…" : (message ?? `${toolTitle(name)}…`)));
    update();
  };
  box.on("task resync", update, signal);
  box.on("tool_call tool_progress tool_result", follow, signal);
  showLive(picture, null, signal);
  update();

  const back = h("a.button.quiet", { href: "#/tasks" }, icon("back"), "All tasks");
  const left = h("div.stack", h("section.card", { "aria-label": "Goal" }, summary, controls), card("Steps", null, steps, doing));
  return page(`Task ${id}`, null, back, h("div.split", left, h("div.beside", picture.element)));
}

function about(task) {
  const { goal, result, revision, pending_action: pending } = task;
  return [
    h("div.row", taskBadge(task), revision > 1 && h("span.muted", `Goal ${revision}`)),
    h("p.goal", goal),
    pending && h("p.notice.warning", pending.message),
    result && h("p.result", result),
  ];
}

function steering(id, asks) {
  const steer = (goal) => api.patch(`/api/tasks/${id}`, { goal }).then(() => toast("The task now follows the new goal."));
  return [
    asks && lineForm("Your answer", "Answer it", "Answer", (text) => respond(id, text)),
    lineForm("New goal", "Give it a new goal", "Steer", steer),
    button("Stop", () => api.post(`/api/tasks/${id}/cancel`), { kind: "danger.huge", symbol: "stop" }),
  ];
}

function step({ tool, arguments: given, result, before_url, after_url }) {
  const { observation_id: _, ...telling } = Object(given);
  const gist = result?.error ?? Object.values(telling).flat().join(", ");
  const title = h("summary", icon(result?.error ? "warning" : "ok"), h("strong", toolTitle(tool)), h("span.excerpt", gist));
  const record = h("pre", { tabindex: 0 }, JSON.stringify({ arguments: given, result }, null, 2));
  const pictures = before_url && h("div.pictures", thumbnail(before_url, "Before"), thumbnail(after_url, "After"));
  return h("li", h("details", title, record), pictures);
}
