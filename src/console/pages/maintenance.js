// The Update and Backup cards of the System page.

import { api, download, toSentence, upload } from "../lib/api.js";
import { box } from "../lib/box.js";
import { badge, button, fileButton, ownerOnly } from "../lib/controls.js";
import { h, onChange, setChildren } from "../lib/dom.js";
import { fileName, formatBytes, formatTime } from "../lib/format.js";
import { confirmAction, toast } from "../lib/notify.js";
import { card, liveView, loadingState } from "../lib/states.js";
import { poll } from "../lib/time.js";
import { confirmRestart } from "./restart.js";

const POLL_INTERVAL = 2000;
const IN_PROGRESS_STATES = ["receiving", "installing", "restarting", "on_trial"];
const ADVICE = {
  unsupported: "This is not the appliance image, so it is updated the way that it was installed, as with apt.",
  idle: "An update is a signed .raucb file. If the new system does not come up, the box goes back to this one by itself.",
};

export function updateCard(signal) {
  const statusView = h("div.stack", loadingState());
  const install = async (file, onProgress) => {
    const consequence = "The box installs it beside the present system, and then reboots. Keep its power on.";
    if (!(await confirmRestart({ question: `Install ${file.name}?`, consequence, label: "Install" }))) return;
    show(await upload("/api/update", file, onProgress));
  };
  const chooser = h("div", { hidden: true }, ownerOnly(() => fileButton("Install an update", ".raucb", install)));
  const show = onChange((update) => {
    // While the box is receiving, the chooser stays visible because it shows the upload's progress.
    chooser.hidden = update.state === "unsupported" || IN_PROGRESS_STATES.slice(1).includes(update.state);
    setChildren(statusView, describe(update));
  });
  // A network error keeps the last status visible, because the box is unreachable while it reboots.
  const onError = ({ status, message }) => status && show({ state: "unsupported", errorMessage: message });
  poll(POLL_INTERVAL, signal, () => api.get("/api/update", signal).then(show, onError));
  return card("Update", chooser, statusView);
}

function describe({ state, version, slot, update, errorMessage }) {
  if (errorMessage) return h("p.error-text", errorMessage);
  const versionRow = h(
    "p.row",
    `Version ${version}`,
    slot && h("span.muted", `slot ${slot}`),
    !ADVICE[state] && badge(state),
  );
  const progress =
    IN_PROGRESS_STATES.includes(state) && h("progress", { max: 100, value: update?.percent, "aria-label": "Update" });
  return [versionRow, progress, h("p.muted", ADVICE[state] ?? (update?.message && toSentence(update.message)))];
}

export function backupCard(signal) {
  // The browser holds the file in memory, so clips are left to `afterimage backup`.
  const backUp = () => download("/api/backup?media=false", fileName("tar"), { method: "POST" });
  const load = () => api.get("/api/restore", signal);
  const replaced = liveView("forgotten", signal, load, (reply) => describeReplaced(reply, undo, discard));
  const finish = async (cause, message) => {
    const { kept } = await box.restartBy(cause);
    if (kept.length) toast(`${message} These stay as strict as they were: ${kept.join(", ")}.`, "warning");
    else toast(message);
  };
  const restore = async (file, onProgress) => {
    const consequence =
      "It replaces this box's settings, conversations, tasks, memories, timeline, recordings and vault. They are set aside, so you can undo it.";
    if (!(await confirmRestart({ question: `Restore ${file.name}?`, consequence, label: "Restore" }))) return;
    await finish(() => upload("/api/restore", file, onProgress), "The backup is restored.");
  };
  const undo = async (id) => {
    const consequence = "The present data is set aside in turn, and the service restarts.";
    if (!(await confirmRestart({ question: "Undo this restore?", consequence, label: "Undo" }))) return;
    await finish(() => api.post(`/api/restore/undo?id=${id}`), "The restore is undone.");
  };
  const discard = async () => {
    if (!(await confirmAction("Delete what is set aside?", "No restore can be undone afterwards.", "Delete"))) return;
    await api.delete("/api/restore").then(replaced.reload);
  };
  const actions = [fileButton("Restore", ".tar", restore), button("Download a backup", backUp, { symbol: "download" })];
  const about = [
    "It holds the settings with their API keys, the database and the vault, unencrypted, and no token or recording's video. For the saved clips too, run ",
  ];
  return card("Backup", actions, h("p.muted", about, h("code", "afterimage backup"), "."), replaced.element);
}

function describeReplaced({ replaced, bytes }, undo, discard) {
  const row = ({ id, time, expires }) =>
    h("p.row", `What was replaced at ${formatTime(time)} is kept until ${formatTime(expires)}.`, button("Undo", () => undo(id)));
  const total = h("p.row", h("span.muted", `${formatBytes(bytes)} is set aside.`), button("Delete", discard));
  return replaced.length > 0 && [replaced.map(row), total];
}
