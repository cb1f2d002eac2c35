// The Settings page: every key of the configuration, checked by the box before it is saved.

import { api } from "../lib/api.js";
import { box } from "../lib/box.js";
import { button } from "../lib/controls.js";
import { fill, h, icon } from "../lib/dom.js";
import { toast } from "../lib/notify.js";
import { loaded, page } from "../lib/states.js";
import { Editor } from "./settings-editor.js";

/** The form on show, or last shown. While it has unsaved changes, it outlives a visit to another page. */
let editor = null;
addEventListener("beforeunload", (event) => editor?.hasChanges && event.preventDefault());

export function settingsPage(_, tab) {
  const body = h("div.stack");
  const show = (described) => {
    if (described) editor = new Editor(described);
    editor.onSaved = saved;
    editor.open(tab);
    return fill(body, editor.awaitsRestart && restartNotice(saved), editor.element);
  };
  const saved = async (described) => {
    await box.refresh();
    tab = editor.tab;
    show(described).querySelector(".notice button, .tabs [aria-pressed=true]").focus();
  };
  const load = () => box.refresh().then(() => api.get("/api/settings"));
  const summary = "What you set here overrides the configuration file. An empty field takes the file's value, or the default.";
  return page("Settings", summary, null, editor?.hasChanges ? show() : loaded(load, show).element);
}

export async function restart() {
  await api.post("/api/restart");
  await box.comesBack();
  toast("The box has restarted.");
}

function restartNotice(onRestarted) {
  const now = () => restart().then(() => api.get("/api/settings")).then(onRestarted);
  const message = h("p", "Saved changes are waiting for a restart, which takes a few seconds and forgets the last minute.");
  return h("div.notice.warning", icon("again"), message, button("Restart now", now, { kind: "primary" }));
}
