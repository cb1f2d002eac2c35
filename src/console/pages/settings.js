// The Settings page, which edits every configuration key. The box validates changes before it saves them.

import { api } from "../lib/api.js";
import { box } from "../lib/box.js";
import { button } from "../lib/controls.js";
import { h, icon, onChange, setChildren } from "../lib/dom.js";
import { liveView, page } from "../lib/states.js";
import { guardTab } from "../lib/work.js";
import { restart } from "./restart.js";
import { SettingsEditor } from "./settings-editor.js";

/** The latest form is kept here, so that unsaved changes survive a visit to another page, and a restart. */
let editor = null;
/** The settings that it was built from, as JSON. */
let edited = null;

export const unsavedKeys = () => editor?.changedKeys ?? [];
guardTab(() => unsavedKeys().length > 0);

export function settingsPage(signal, tab) {
  const notice = h("div.stack");
  const body = h("div.stack");
  const showNotice = onChange((awaitsRestart) => setChildren(notice, awaitsRestart && restartNotice()));
  const rebuild = (reply) => {
    tab = (body.hasChildNodes() && editor.tab) || tab;
    [editor, edited] = [new SettingsEditor(reply), JSON.stringify(reply.settings)];
  };
  const show = (reply) => {
    // What another viewer has saved is shown at once, unless that would undo an edit.
    if (!unsavedKeys().length && edited !== JSON.stringify(reply.settings)) rebuild(reply);
    showNotice(reply.awaiting_restart.length > 0);
    if (editor.element.parentNode === body) return;
    editor.onSaved = onSaved;
    editor.open(tab);
    setChildren(body, editor.element);
  };
  const onSaved = async (reply) => {
    await box.refresh();
    rebuild(reply);
    show(reply);
    element.querySelector(".notice button, .tabs [aria-pressed=true]").focus();
  };
  // This view shows only that the settings are loading, or why they cannot be.
  const loading = liveView("settings", signal, () => api.get("/api/settings", signal).then(show), () => null);
  const summary = "What you set here overrides the configuration file. An empty field takes the file's value, or the default.";
  const element = page("Settings", summary, null, loading.element, notice, body);
  return element;
}

function restartNotice() {
  const restartNow = () => restart({ unsaved: unsavedKeys(), onlyIfBusy: true });
  const message = h("p", "Saved changes are waiting for a restart, which takes a few seconds and forgets the last minute.");
  return h("div.notice.warning", icon("again"), message, button("Restart now", restartNow, { kind: "primary" }));
}
