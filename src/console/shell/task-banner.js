// A banner on every page that shows the running task, its question and a stop button.

import { api } from "../lib/api.js";
import { box } from "../lib/box.js";
import { button, ownerOnly } from "../lib/controls.js";
import { h, icon, onChange, setChildren } from "../lib/dom.js";
import { announce } from "../lib/notify.js";
import { coalesce } from "../lib/time.js";
import { replyButtons } from "../pages/task.js";

export function taskBanner() {
  const element = h("div");
  const show = onChange((task) => {
    setChildren(element, task && banner(task));
    if (task?.pending_action) announce(`A task asks: ${task.pending_action.message}`);
  });
  const update = coalesce(async () => {
    const reply = await api.get("/api/tasks").catch(() => null);
    if (reply) show(mostUrgent(reply.tasks));
  });
  box.on("task resync", update);
  return element;
}

/** Returns the task that controls the keyboard, or else one that waits for the user. */
function mostUrgent(tasks) {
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
    h(
      "p",
      h("a", { href: `#/tasks/${id}` }, pending ? "A task needs you" : "A task is running"),
      h("span", pending?.message ?? goal),
    ),
    ownerOnly(() =>
      h("div.row", replyButtons(task), button("Stop task", stop, { kind: "danger.large", symbol: "stop" })),
    ),
  );
}
