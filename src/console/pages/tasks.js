// The Tasks page, which creates and lists tasks.

import { api } from "../lib/api.js";
import { box } from "../lib/box.js";
import { inlineForm, ownerOnly } from "../lib/controls.js";
import { h } from "../lib/dom.js";
import { asyncView, emptyState, page } from "../lib/states.js";
import { taskBadge, taskPage } from "./task.js";

export function tasksPage(signal, id) {
  if (/^\d+$/.test(id)) return taskPage(signal, id);
  const create = async (goal) => {
    location.hash = `#/tasks/${(await api.post("/api/tasks", { goal })).id}`;
  };
  const list = asyncView(
    () => api.get("/api/tasks", signal),
    ({ tasks }) => (tasks.length ? h("ul.list", tasks.map(item)) : noTasks()),
  );
  box.on("task resync", list.reload, signal);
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
    h("a.cover-link", { href: `#/tasks/${id}` }, goal),
    h("p.muted.excerpt", pending?.message ?? result),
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
