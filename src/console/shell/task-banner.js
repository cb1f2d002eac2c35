// A banner on every page for the task that is running, and for each that asks for something.

import { api } from "../lib/api.js";
import { box } from "../lib/box.js";
import { button, inlineForm, ownerOnly } from "../lib/controls.js";
import { h, icon, keepingFocus, keyedChildren } from "../lib/dom.js";
import { announce } from "../lib/notify.js";
import { coalesce, sleep } from "../lib/time.js";
import { respond } from "../pages/task.js";

const MAX_BANNERS = 3;
/** The most urgent comes first. A task that is at work waits for nothing. */
const URGENCY = ["confirmation", undefined, "user_action"];
/** After a reply the banners stand still for this long, so that no other moves under the pointer. */
const SETTLE_MILLISECONDS = 800;

export function taskBanners() {
  const element = h("div", { tabindex: -1 });
  let settled = null;

  /** Wraps a control's action, so that its banner takes no second one. */
  const once = (row, action) => async (...values) => {
    if (row.ariaDisabled) return;
    row.ariaDisabled = "true";
    const acting = action(...values);
    settled = Promise.allSettled([acting, sleep(SETTLE_MILLISECONDS)]);
    settled.then(update).then(() => (row.ariaDisabled = null));
    await acting;
  };
  const show = keyedChildren(element, (task) => {
    if (task.pending_action) announce(`Task ${task.id} asks: ${task.pending_action.message}`);
    return banner(task, once);
  });
  const update = coalesce(async () => {
    const reply = await api.get("/api/tasks").catch((error) => box.afterOutage(error, update));
    await settled;
    if (reply) keepingFocus(element, () => show(mostUrgent(reply.tasks)));
  });
  box.on("task resync", update);
  return element;
}

function mostUrgent(tasks) {
  const urgency = (task) => URGENCY.indexOf(task.pending_action?.kind);
  const running = tasks.filter((task) => task.state === "running" && urgency(task) >= 0);
  const chosen = running.sort((a, b) => urgency(a) - urgency(b) || a.id - b.id).slice(0, MAX_BANNERS);
  return chosen.sort((a, b) => a.id - b.id);
}

function banner(task, once) {
  const { id, goal, pending_action: pending } = task;
  const row = h("div.row");
  const reply = (label, message) => button(label, once(row, () => respond(task, message)), { kind: "primary" });
  const answerForm = () => inlineForm(`Your answer to task ${id}`, "Or answer it", "Answer", once(row, (text) => respond(task, text)));
  const stop = once(row, () => api.post(`/api/tasks/${id}/cancel`));
  const controls = () => {
    if (pending?.kind === "confirmation") row.append(reply("Allow", "yes"));
    if (pending?.kind === "user_action") row.append(reply("I have done it", "Done."), answerForm());
    row.append(button("Stop task", stop, { kind: "danger", symbol: "stop" }));
    return row;
  };
  const title = h("a.excerpt", { href: `#/tasks/${id}` }, `Task ${id} ${pending ? "needs you" : "is running"}: ${goal}`);
  return h(
    `div.notice.task-banner.${pending ? "warning" : "busy"}`,
    { role: "group", "aria-label": `Task ${id}` },
    pending ? icon("warning") : h("span.spinner"),
    h("p", title, pending && h("span", pending.message)),
    ownerOnly(controls),
  );
}
