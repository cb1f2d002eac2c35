// Restarts the service, after saying what that would interrupt.

import { api } from "../lib/api.js";
import { box } from "../lib/box.js";
import { h } from "../lib/dom.js";
import { confirmAction, toast } from "../lib/notify.js";

/** Returns a sentence for each thing that a restart would interrupt now. */
async function interruptions() {
  const { tasks, recordings, chat, vault, analysis } = await api.get("/api/status");
  const task = tasks.running && (await api.get(`/api/tasks/${tasks.running}`));
  return [
    task && `Task ${task.id} is running, and will fail: ${task.goal.slice(0, 200)}`,
    recordings.state === "recording" && "A recording is being made, and will lose some seconds.",
    recordings.state === "importing" && "A video is being imported, and will be cut short.",
    analysis.running > 0 && "A question about a recording will go unanswered.",
    chat.state === "busy" && "An answer is being given, and will be stopped.",
    vault.waiting > 0 && "Documents are being added, and will have to be added again.",
  ];
}

/** Asks before anything that restarts the service. `unsaved` has the keys of settings that were edited but not saved. */
export async function confirmRestart({ question, consequence, label, unsaved = [], onlyIfBusy = false }) {
  const edits = unsaved.length > 0 && `Your changes to ${unsaved.join(", ")} are not saved, and will not take effect.`;
  const losses = [edits, ...(await interruptions())].filter(Boolean);
  if (onlyIfBusy && !losses.length) return true;
  const list = losses.length > 0 && h("ul.bullets", losses.map((loss) => h("li", loss)));
  return confirmAction(question, [h("p", consequence), list], label);
}

export async function restart(options) {
  const consequence = "It takes a few seconds, and the last minute is forgotten.";
  if (!(await confirmRestart({ question: "Restart the service?", consequence, label: "Restart", ...options }))) return;
  await box.restartBy(() => api.post("/api/restart"));
  toast("The box has restarted.");
}
