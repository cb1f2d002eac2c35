// Updating the box, and backing it up.

import { api, download, sentence, upload } from "../lib/api.js";
import { box } from "../lib/box.js";
import { badge, button, fileButton, forOwner } from "../lib/controls.js";
import { fill, h, onChange } from "../lib/dom.js";
import { fileName } from "../lib/format.js";
import { confirmed, toast } from "../lib/notify.js";
import { card, waiting } from "../lib/states.js";
import { repeat } from "../lib/time.js";

const POLL_INTERVAL = 2000;
const UNDER_WAY = ["receiving", "installing", "restarting", "on_trial"];
const ADVICE = {
  unsupported: "This is not the appliance image, so it is updated the way that it was installed, as with apt.",
  idle: "An update is a signed .raucb file. If the new system does not come up, the box goes back to this one by itself.",
};

export function updateCard(signal) {
  const standing = h("div.stack", waiting());
  const install = async (file, report) => {
    const consequence = "The box installs it beside the present system, and then reboots. Keep its power on.";
    if (await confirmed(`Install ${file.name}?`, consequence, "Install")) show(await upload("/api/update", file, report));
  };
  const chooser = h("div", { hidden: true }, forOwner(() => fileButton("Install an update", ".raucb", install)));
  const show = onChange((update) => {
    // While it is receiving, the chooser has the progress of the upload.
    chooser.hidden = update.state === "unsupported" || UNDER_WAY.slice(1).includes(update.state);
    fill(standing, describe(update));
  });
  // No answer keeps the last word in view: the box is expected to be away while it reboots.
  const refused = ({ status, message }) => status && show({ state: "unsupported", refusal: message });
  repeat(POLL_INTERVAL, signal, () => api.get("/api/update", signal).then(show, refused));
  return card("Update", chooser, standing);
}

function describe({ state, version, slot, update, refusal }) {
  if (refusal) return h("p.problem", refusal);
  const running = h("p.row", `Version ${version}`, slot && h("span.muted", `slot ${slot}`), !ADVICE[state] && badge(state));
  const progress = UNDER_WAY.includes(state) && h("progress", { max: 100, value: update?.percent, "aria-label": "Update" });
  return [running, progress, h("p.muted", ADVICE[state] ?? (update?.message && sentence(update.message)))];
}

export function backupCard() {
  // The browser holds the file in memory, so clips are left to `afterimage backup`.
  const backUp = () => download("/api/backup?media=false", fileName("tar"), { method: "POST" });
  const restore = async (file, report) => {
    const consequence = "It replaces this box's settings, conversations, tasks, memories, timeline and vault, and deletes the recordings that it does not list.";
    if (!(await confirmed(`Restore ${file.name}?`, consequence, "Restore"))) return;
    await upload("/api/restore", file, report);
    await box.comesBack();
    toast("The backup is restored.");
  };
  const actions = [fileButton("Restore", ".tar", restore), button("Download a backup", backUp, { symbol: "download" })];
  const about = ["It holds the settings with their keys, the database and the vault, unencrypted, and no recording's video. For the saved clips too, run "];
  return card("Backup", actions, h("p.muted", about, h("code", "afterimage backup"), "."));
}
