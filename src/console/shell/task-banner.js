// The task at work, on every page: its question, and the way to stop it.

import { api } from "../lib/api.js";
import { box } from "../lib/box.js";
import { button, forOwner } from "../lib/controls.js";
import { fill, h, icon, onChange } from "../lib/dom.js";
import { announce } from "../lib/notify.js";
import { coalesced } from "../lib/time.js";
import { answers } from "../pages/task.js";

export function taskBanner() {
  const element = h("div");
  const show = onChange((task) => {
    fill(element, task && banner(task));
    if (task?.pending_action) announce(`A task asks: ${task.pending_action.message}`);
  });
  const update = coalesced(async () => {
    const reply = await api.get("/api/tasks").catch(() => null);
    if (reply) show(mostPressing(reply.tasks));
  });
  box.on("task resync", update);
  return element;
}

/** The one that has the keyboard, or else one that waits for the user. */
function mostPressing(tasks) {
  const running = tasks.filter(({ state }) => state === "running");
  const waitingFor = (kind) => running.find((task) => task.pending_action?.kind === kind);
  return waitingFor("confirmation") ?? waitingFor(undefined) ?? waitingFor("user_action") ?? null;
}

function banner(task) {
  const { id, goal, pending_action: pending } = task;
  const stop = () => api.post(`/api/tasks/${id}/cancel`);
  return h(
    `div.notice.task-banner.${pending ? "warning" : "busy"}`,
    pending ? icon("warning") : h("span.spinner"),
    h("p", h("a", { href: `#/tasks/${id}` }, pending ? "A task needs you" : "A task is running"), h("span", pending?.message ?? goal)),
    forOwner(() => h("div.row", answers(task), button("Stop task", stop, { kind: "danger.large", symbol: "stop" }))),
  );
}
