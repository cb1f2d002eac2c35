// The Settings page, which edits every configuration key. The box validates changes before it saves them.

import { api } from "../lib/api.js";
import { box } from "../lib/box.js";
import { button } from "../lib/controls.js";
import { h, icon, setChildren } from "../lib/dom.js";
import { toast } from "../lib/notify.js";
import { asyncView, page } from "../lib/states.js";
import { SettingsEditor } from "./settings-editor.js";

/** The latest form is kept here, so that unsaved changes survive a visit to another page. */
let editor = null;
addEventListener("beforeunload", (event) => editor?.hasChanges && event.preventDefault());

export function settingsPage(_, tab) {
  const body = h("div.stack");
  const show = (settings) => {
    if (settings) editor = new SettingsEditor(settings);
    editor.onSaved = onSaved;
    editor.open(tab);
    return setChildren(body, editor.awaitsRestart && restartNotice(onSaved), editor.element);
  };
  const onSaved = async (settings) => {
    await box.refresh();
    tab = editor.tab;
    show(settings).querySelector(".notice button, .tabs [aria-pressed=true]").focus();
  };
  const load = () => box.refresh().then(() => api.get("/api/settings"));
  const summary = "What you set here overrides the configuration file. An empty field takes the file's value, or the default.";
  return page("Settings", summary, null, editor?.hasChanges ? show() : asyncView(load, show).element);
}

export async function restart() {
  await api.post("/api/restart");
  await box.waitForRestart();
  toast("The box has restarted.");
}

function restartNotice(onRestarted) {
  const restartNow = () => restart().then(() => api.get("/api/settings")).then(onRestarted);
  const message = h("p", "Saved changes are waiting for a restart, which takes a few seconds and forgets the last minute.");
  return h("div.notice.warning", icon("again"), message, button("Restart now", restartNow, { kind: "primary" }));
}
