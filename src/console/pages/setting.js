// The field for one key of the configuration, built from what the box says of that key.

import { sentence } from "../lib/api.js";
import { box } from "../lib/box.js";
import { field, select } from "../lib/controls.js";
import { assign, fill, h } from "../lib/dom.js";
import { words } from "../lib/format.js";

const SPELLINGS = { url: "address", api: "API", tls: "HTTPS", ocr: "OCR", fps: "frames a second", ms: "(ms)", seconds: "(s)" };

export class Setting {
  #control;
  #problem = h("p.problem");
  #saved;
  #removal = null;

  constructor(described) {
    const { key, help, overridden_by: override, kind, is_set: isSet } = described;
    Object.assign(this, { key, kind, isSet });
    this.#control = assign(control(described), { disabled: Boolean(override), name: key });
    this.#saved = JSON.stringify(this.value);
    const hint = [help && `${sentence(help)} `, override && h("strong", `Set by ${override}. `), h("code", key)];
    this.element = field(label(key), this.#control, hint);
    if (kind === "secret" && isSet && !override) {
      this.#removal = h("input", { type: "checkbox" });
      this.#control.after(h("label.check", this.#removal, "Remove it"));
    }
    this.#problem.id = `${this.#control.id}-problem`;
    this.#control.setAttribute("aria-describedby", `${this.#problem.id} ${this.#control.id}-hint`);
    this.element.append(this.#problem);
  }

  /** Null removes the key. What is not a number goes as it is, and the box says what is wrong with it. */
  get value() {
    const typed = this.#control.value.trim();
    if (!typed || this.#removal?.checked) return null;
    if (this.kind === "flag") return typed === "true";
    if (this.kind === "number") return Number.isFinite(Number(typed)) ? Number(typed) : typed;
    return this.kind === "texts" ? typed.split("\n").map((line) => line.trim()).filter(Boolean) : typed;
  }

  get isChanged() {
    return this.#removal?.checked || JSON.stringify(this.value) !== this.#saved;
  }

  complain(message) {
    fill(this.#problem, message);
    assign(this.#control, { "aria-invalid": message && "true" });
  }

  focus() {
    this.element.closest("details")?.setAttribute("open", "");
    this.#control.focus();
  }
}

function label(key) {
  const name = key.split(".").at(-1);
  return words(name === "seconds" ? name : name.split("_").map((word) => SPELLINGS[word] ?? word).join(" "));
}

function control({ key, kind, value, is_set: isSet, choices, default: inWords }) {
  const isRequired = inWords?.startsWith("Required");
  const usual = isRequired ? (key.endsWith(".url") ? "machine:port" : null) : inWords?.replaceAll('"', "");
  const text = { spellcheck: "false", autocapitalize: "off", placeholder: usual };
  const choosing = (options) => {
    const unset = usual ? `Default: ${options[usual] ?? usual}` : "Default";
    return Object.assign(select({ "": unset, ...options }), { value: value ?? "" });
  };
  switch (kind) {
    case "flag":
      return choosing({ true: "On", false: "Off" });
    case "choice":
      return choosing(Object.fromEntries(choices.map((choice) => [choice, choice])));
    case "texts":
      // The built-in deny list is shown, or adding one phrase would drop the rest.
      value ??= key === "privacy.deny" ? box.status?.privacy.deny : null;
      return h("textarea", { ...text, rows: 5, placeholder: usual ?? "One on each line" }, value?.join("\n"));
    case "secret":
      return h("input", { type: "password", autocomplete: "new-password", placeholder: isSet ? "Set; type to replace it" : usual });
    default:
      return h("input", { ...text, value, inputmode: kind === "number" && "decimal" });
  }
}
