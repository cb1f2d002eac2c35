// The form of settings: its tabs and cards, what has changed, and what the box makes of that.

import { api, sentence } from "../lib/api.js";
import { button, form } from "../lib/controls.js";
import { assign, fill, h } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { toast } from "../lib/notify.js";
import { prose } from "../lib/prose.js";
import { card, waiting } from "../lib/states.js";
import { checkList } from "./checks.js";
import { Setting } from "./setting.js";
import { HOSTS, isAdvanced, rank, sectionOf, tabOf, TABS, titleOf } from "./settings-layout.js";

export class Editor {
  tab = null;
  /** Gets the settings as they then stand. */
  onSaved = null;
  #settings;
  #tabs = new Map();
  #tally = h("p", { role: "status" });
  #bar;

  constructor({ settings, awaiting_restart }) {
    this.awaitsRestart = awaiting_restart.length > 0;
    this.#settings = settings.map((it) => new Setting(it));
    const sections = [...new Set(this.#settings.map(({ key }) => sectionOf(key)))].sort((a, b) => rank(a) - rank(b));
    for (const [name, { title }] of Object.entries(TABS)) {
      const cards = sections.filter((section) => tabOf(section) === name).map((section) => this.#card(section));
      if (cards.length) this.#tabs.set(name, { tab: button(title, () => this.open(name)), panel: h("div.stack", cards) });
    }
    const discard = button("Discard", () => api.get("/api/settings").then(this.onSaved));
    this.#bar = h("div.save-bar", { hidden: true }, this.#tally, discard, h("button.primary", "Save"));
    const save = async () => {
      await this.onSaved(await this.#checked((changes) => api.patch("/api/settings", changes)));
      toast("The settings are saved.");
    };
    const parts = [...this.#tabs.values()];
    const tabs = h("div.tabs", { role: "group", "aria-label": "Kinds of settings" }, parts.map(({ tab }) => tab));
    this.element = form("form.stack", save, tabs, parts.map(({ panel }) => panel), this.#bar);
    this.#bar.prepend(this.element.lastChild); // The form's own complaint belongs beside its button.
    this.element.oninput = () => this.#count();
  }

  open(wanted) {
    this.tab = this.#tabs.has(wanted) ? wanted : "models";
    for (const [name, { tab, panel }] of this.#tabs) {
      assign(tab, { "aria-pressed": String(name === this.tab) });
      panel.hidden = name !== this.tab;
    }
    if (location.hash.startsWith("#/settings")) history.replaceState(null, "", `#/settings/${this.tab}`);
  }

  get hasChanges() {
    return !this.#bar.hidden;
  }

  get #changes() {
    return Object.fromEntries(this.#settings.filter((it) => it.isChanged).map(({ key, value }) => [key, value]));
  }

  #count() {
    const changed = Object.keys(this.#changes).length;
    this.#bar.hidden = !changed;
    fill(this.#tally, count(changed, "unsaved change"));
  }

  /** Sends the changes. Each line of a refusal names its key, and goes under that key's field. */
  async #checked(send) {
    this.#settings.forEach((setting) => setting.complain(null));
    try {
      return await send(this.#changes);
    } catch (error) {
      if (error.code !== "invalid_settings") throw error;
      const blamed = error.message.split("\n").map((line) => [line, this.#settings.find(({ key }) => line.includes(`\`${key}\``))]);
      if (blamed.some(([, setting]) => !setting)) throw error;
      for (const [line, setting] of blamed) setting.complain(sentence(line.replace(`\`${setting.key}\``, "this")));
      const [[, first]] = blamed;
      this.open(tabOf(sectionOf(first.key)));
      first.focus();
      throw new Error(`Nothing was changed. Correct the ${blamed.length > 1 ? `${blamed.length} marked fields` : "marked field"}.`);
    }
  }

  #card(section) {
    const own = this.#settings.filter(({ key }) => sectionOf(key) === section);
    const fields = (wanted) => h("div.fields", own.filter(({ key }) => isAdvanced(key) === wanted).map((it) => it.element));
    if (!(section in HOSTS)) return card(titleOf(section), null, fields(false));

    const findings = h("div", { role: "status" });
    const test = async () => {
      fill(findings, waiting("Trying the host. A model on a CPU can take minutes…"));
      const trial = this.#checked((changes) => api.post("/api/doctor", { host: section, changes }));
      const { checks } = await trial.finally(() => fill(findings));
      fill(findings, checkList(checks));
    };
    const testing = button("Test this host", test, { symbol: "system", "aria-label": `Test this host: ${titleOf(section)}` });
    const more = h("details", h("summary", "More settings"), fields(true));
    return card(titleOf(section), testing, h("p.muted", prose(HOSTS[section][1])), fields(false), more, findings);
  }
}
