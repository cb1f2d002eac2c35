// The Tasks page, which creates and lists tasks.

import { api } from "../lib/api.js";
import { box } from "../lib/box.js";
import { inlineForm, ownerOnly } from "../lib/controls.js";
import { h } from "../lib/dom.js";
import { toPlainText } from "../lib/markdown.js";
import { emptyState, liveView, page } from "../lib/states.js";
import { taskBadge, taskPage } from "./task.js";

export function tasksPage(signal, id) {
  if (/^\d+$/.test(id)) return taskPage(signal, id);
  const create = async (goal) => {
    const task = await api.post("/api/tasks", { goal });
    if (!signal.aborted) location.hash = `#/tasks/${task.id}`;
  };
  const list = liveView(
    "task",
    signal,
    () => api.get("/api/tasks", signal),
    ({ tasks }) => (tasks.length ? h("ul.list", tasks.map(item)) : noTasks()),
  );
  return page(
    "Tasks",
    "The box works the computer's keyboard and mouse, while you keep talking.",
    null,
    ownerOnly(() => inlineForm("Goal of a new task", "Turn on virtualisation in the BIOS", "Start task", create)),
    list.element,
  );
}

function item(task) {
  const { id, goal, result, pending_action: pending } = task;
  const description = h(
    "div",
    h("a.cover-link.clamped", { href: `#/tasks/${id}` }, goal),
    h("p.muted.excerpt", pending?.message ?? toPlainText(result ?? "")),
  );
  return h("li", description, taskBadge(task));
}

function noTasks() {
  if (box.status?.model.state !== "off") {
    return emptyState("tasks", "No tasks yet", "Write a goal above, or ask for something to be done in the conversation.");
  }
  const link = ownerOnly(() => h("a.button", { href: "#/settings/models" }, "Set up a model"));
  return emptyState("tasks", "Tasks need a model", "Name a model host that can call tools, and come back.", link);
}
