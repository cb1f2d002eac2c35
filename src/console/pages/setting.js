// The form field for one configuration key, built from the API's description of that key.

import { toSentence } from "../lib/api.js";
import { field, select } from "../lib/controls.js";
import { h, setAttributes, setChildren } from "../lib/dom.js";
import { humanize } from "../lib/format.js";
import { renderInline } from "../lib/markdown.js";

const LABEL_WORDS = { url: "address", api: "API", tls: "HTTPS", ocr: "OCR", builtin: "built-in", fps: "frames a second", ms: "(ms)", seconds: "(s)" };

export class Setting {
  #control;
  #errorText = h("p.error-text");
  #saved;
  #wasEmpty;
  #removeCheckbox = null;

  constructor(setting) {
    const { key, help, overridden_by: override, kind, is_set: isSet } = setting;
    Object.assign(this, { key, kind, isSet });
    this.#control = setAttributes(control(setting), { disabled: Boolean(override), name: key });
    this.#wasEmpty = !this.#control.value;
    this.#saved = JSON.stringify(this.value);
    const hint = [help && `${toSentence(help)} `, override && h("strong", `Set by ${override}. `), h("code", key)];
    this.element = field(label(key), this.#control, hint);
    if (kind === "secret" && isSet && !override) {
      this.#removeCheckbox = h("input", { type: "checkbox" });
      this.#control.after(h("label.check", this.#removeCheckbox, "Remove it"));
    }
    this.#errorText.id = `${this.#control.id}-problem`;
    this.#control.setAttribute("aria-describedby", `${this.#errorText.id} ${this.#control.id}-hint`);
    this.element.append(this.#errorText);
  }

  /**
   * Null removes the key. A list that has been emptied is sent as empty, or the file's would take its place. Text
   * that is not a number is sent unchanged, so that the box reports the error.
   */
  get value() {
    const typed = this.#control.value.trim();
    if (!typed && this.kind === "texts" && !this.#wasEmpty) return [];
    if (!typed || this.#removeCheckbox?.checked) return null;
    if (this.kind === "flag") return typed === "true";
    if (this.kind === "number") return Number.isFinite(Number(typed)) ? Number(typed) : typed;
    return this.kind === "texts" ? typed.split("\n").map((line) => line.trim()).filter(Boolean) : typed;
  }

  get isChanged() {
    return this.#removeCheckbox?.checked || JSON.stringify(this.value) !== this.#saved;
  }

  set value(value) {
    this.#control.value = value;
    this.#control.dispatchEvent(new Event("input", { bubbles: true }));
  }

  setError(message) {
    setChildren(this.#errorText, message && renderInline(message));
    setAttributes(this.#control, { "aria-invalid": message && "true" });
  }

  focus() {
    this.element.closest("details")?.setAttribute("open", "");
    this.#control.focus();
  }
}

function label(key) {
  const name = key.split(".").at(-1);
  return humanize(name === "seconds" ? name : name.split("_").map((word) => LABEL_WORDS[word] ?? word).join(" "));
}

function control({ key, kind, value, is_set: isSet, choices, default: defaultText }) {
  const isRequired = defaultText?.startsWith("Required");
  const placeholder = isRequired ? (key.endsWith(".url") ? "machine:port" : null) : defaultText?.replaceAll('"', "");
  const textAttributes = { spellcheck: "false", autocapitalize: "off", placeholder };
  const dropdown = (options) => {
    const unset = placeholder ? `Default: ${options[placeholder] ?? placeholder}` : "Default";
    return Object.assign(select({ "": unset, ...options }), { value: value ?? "" });
  };
  switch (kind) {
    case "flag":
      return dropdown({ true: "On", false: "Off" });
    case "choice":
      return dropdown(Object.fromEntries(choices.map((choice) => [choice, choice])));
    case "texts":
      return h("textarea", { ...textAttributes, rows: 5, placeholder: placeholder ?? "One on each line" }, value?.join("\n"));
    case "secret":
      return h("input", {
        type: "password",
        autocomplete: "new-password",
        placeholder: isSet ? "Set; type to replace it" : placeholder,
      });
    default:
      return h("input", { ...textAttributes, value, inputmode: kind === "number" && "decimal" });
  }
}
