// The settings form, which lays out tabs and cards, tracks changes and shows validation errors.

import { api, toSentence } from "../lib/api.js";
import { button, form } from "../lib/controls.js";
import { h, setAttributes, setChildren } from "../lib/dom.js";
import { pluralize } from "../lib/format.js";
import { renderInline } from "../lib/markdown.js";
import { toast } from "../lib/notify.js";
import { card, loadingState } from "../lib/states.js";
import { checkList } from "./checks.js";
import { Setting } from "./setting.js";
import { HOSTS, isAdvanced, sectionOf, sectionOrder, tabOf, TABS, titleOf } from "./settings-layout.js";

export class SettingsEditor {
  tab = null;
  /** A callback that receives the settings after a save or a discard. */
  onSaved = null;
  #settings;
  #tabs = new Map();
  #changeCount = h("p", { role: "status" });
  #denyWarning = h("p.row.save-warning", { hidden: true });
  #saveBar;

  constructor({ settings }) {
    this.#settings = settings.map((it) => new Setting(it));
    const sections = [...new Set(this.#settings.map(({ key }) => sectionOf(key)))].sort(
      (a, b) => sectionOrder(a) - sectionOrder(b),
    );
    for (const [name, { title }] of Object.entries(TABS)) {
      const cards = sections.filter((section) => tabOf(section) === name).map((section) => this.#card(section));
      if (cards.length) this.#tabs.set(name, { tab: button(title, () => this.open(name)), panel: h("div.stack", cards) });
    }
    const discard = button("Discard", () => api.get("/api/settings").then(this.onSaved));
    this.#saveBar = h("div.save-bar", { hidden: true }, this.#denyWarning, this.#changeCount, discard, h("button.primary", "Save"));
    const keepBuiltin = button("Keep the built-in list", () => (this.#find("privacy.builtin_deny").value = "true"));
    setChildren(this.#denyWarning, "An empty deny list also drops the built-in one, of password managers and banks.", keepBuiltin);
    const save = async () => {
      await this.onSaved(await this.#sendChanges((changes) => api.patch("/api/settings", changes)));
      toast("The settings are saved.");
    };
    const parts = [...this.#tabs.values()];
    const tabs = h("div.tabs", { role: "group", "aria-label": "Kinds of settings" }, parts.map(({ tab }) => tab));
    this.element = form("form.stack", save, tabs, parts.map(({ panel }) => panel), this.#saveBar);
    this.#saveBar.prepend(this.element.lastChild); // The form's error text goes beside the Save button.
    this.element.oninput = () => this.#updateSaveBar();
  }

  open(name) {
    this.tab = this.#tabs.has(name) ? name : "models";
    for (const [tabName, { tab, panel }] of this.#tabs) {
      setAttributes(tab, { "aria-pressed": String(tabName === this.tab) });
      panel.hidden = tabName !== this.tab;
    }
    if (location.hash.startsWith("#/settings")) history.replaceState(null, "", `#/settings/${this.tab}`);
  }

  get changedKeys() {
    return Object.keys(this.#changes);
  }

  #find(key) {
    return this.#settings.find((setting) => setting.key === key);
  }

  get #changes() {
    return Object.fromEntries(this.#settings.filter((it) => it.isChanged).map(({ key, value }) => [key, value]));
  }

  #updateSaveBar() {
    const changed = this.changedKeys.length;
    this.#denyWarning.hidden = this.#changes["privacy.deny"]?.length !== 0 || this.#find("privacy.builtin_deny").value !== null;
    this.#saveBar.hidden = !changed;
    setChildren(this.#changeCount, pluralize(changed, "unsaved change"));
  }

  /** Sends the changes. Each line of a validation error names a key, and is shown under that key's field. */
  async #sendChanges(send) {
    this.#settings.forEach((setting) => setting.setError(null));
    try {
      return await send(this.#changes);
    } catch (error) {
      if (error.code !== "invalid_settings") throw error;
      const fieldErrors = error.message
        .split("\n")
        .map((line) => [line, this.#settings.find(({ key }) => line.includes(`\`${key}\``))]);
      if (fieldErrors.some(([, setting]) => !setting)) throw error;
      for (const [line, setting] of fieldErrors) setting.setError(toSentence(line.replace(`\`${setting.key}\``, "this")));
      const [[, first]] = fieldErrors;
      this.open(tabOf(sectionOf(first.key)));
      first.focus();
      throw new Error(
        `Nothing was changed. Correct the ${fieldErrors.length > 1 ? `${fieldErrors.length} marked fields` : "marked field"}.`,
      );
    }
  }

  #card(section) {
    const sectionSettings = this.#settings.filter(({ key }) => sectionOf(key) === section);
    const fields = (advanced) =>
      h(
        "div.fields",
        sectionSettings.filter(({ key }) => isAdvanced(key) === advanced).map((it) => it.element),
      );
    if (!(section in HOSTS)) return card(titleOf(section), null, fields(false));

    const outcome = h("div", { role: "status" });
    const test = async () => {
      // An edit takes this out of the page, so a result never stands beside settings that it is not about.
      const results = h("div");
      setChildren(outcome, results);
      setChildren(results, loadingState("Trying the host. A model on a CPU can take minutes…"));
      const request = this.#sendChanges((changes) => api.post("/api/doctor", { host: section, changes }));
      const { checks } = await request.finally(() => setChildren(results));
      setChildren(results, checkList(checks));
    };
    const testButton = button("Test this host", test, { symbol: "system", "aria-label": `Test this host: ${titleOf(section)}` });
    const more = h("details", h("summary", "More settings"), fields(true));
    const element = card(titleOf(section), testButton, h("p.muted", renderInline(HOSTS[section][1])), fields(false), more, outcome);
    return setAttributes(element, { oninput: () => setChildren(outcome) });
  }
}
