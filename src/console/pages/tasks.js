// The Tasks page: giving the box something to do, and the list of what it was given.

import { api } from "../lib/api.js";
import { box } from "../lib/box.js";
import { forOwner, lineForm } from "../lib/controls.js";
import { h } from "../lib/dom.js";
import { empty, loaded, page } from "../lib/states.js";
import { taskBadge, taskPage } from "./task.js";

export function tasksPage(signal, id) {
  if (/^\d+$/.test(id)) return taskPage(signal, id);
  const create = async (goal) => {
    location.hash = `#/tasks/${(await api.post("/api/tasks", { goal })).id}`;
  };
  const list = loaded(() => api.get("/api/tasks", signal), ({ tasks }) => (tasks.length ? h("ul.list", tasks.map(item)) : none()));
  box.on("task resync", list.reload, signal);
  return page(
    "Tasks",
    "The box works the computer's keyboard and mouse, while you keep talking.",
    null,
    forOwner(() => lineForm("Goal of a new task", "Turn on virtualisation in the BIOS", "Start task", create)),
    list.element,
  );
}

function item(task) {
  const { id, goal, result, pending_action: pending } = task;
  const words = h("div", h("a.cover-link", { href: `#/tasks/${id}` }, goal), h("p.muted.excerpt", pending?.message ?? result));
  return h("li", words, taskBadge(task));
}

function none() {
  if (box.status?.model.state !== "off") {
    return empty("tasks", "No tasks yet", "Write a goal above, or ask for something to be done in the conversation.");
  }
  const link = forOwner(() => h("a.button", { href: "#/settings/models" }, "Set up a model"));
  return empty("tasks", "Tasks need a model", "Name a model host that can call tools, and come back.", link);
}
