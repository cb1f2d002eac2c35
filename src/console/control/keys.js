// Buttons for the keys that a browser keeps for itself, or that a phone lacks.

import { h, setAttributes } from "../lib/dom.js";

const MODIFIERS = { Ctrl: "ControlLeft", Alt: "AltLeft", Shift: "ShiftLeft", Meta: "MetaLeft" };
const FUNCTION_KEYS = Array.from({ length: 12 }, (_, index) => `F${index + 1}`);
/** Each key has its label, its codes, and its name if the label is no word. */
const GROUPS = [
  [["Esc", "Escape"], ["Tab", "Tab"], ["Enter", "Enter"]],
  FUNCTION_KEYS.slice(0, 6).map((code) => [code, code]),
  FUNCTION_KEYS.slice(6).map((code) => [code, code]),
  [["Ins", "Insert"], ["Del", "Delete"], ["Home", "Home"], ["End", "End"], ["PgUp", "PageUp"], ["PgDn", "PageDown"]],
  [["←", "ArrowLeft", "Left"], ["↑", "ArrowUp", "Up"], ["↓", "ArrowDown", "Down"], ["→", "ArrowRight", "Right"]],
  [["PrtSc", "PrintScreen"], ["Pause", "Pause", "Pause key"], ["Menu", "ContextMenu"]],
  [["Alt+Tab", "AltLeft Tab"], ["Alt+F4", "AltLeft F4"], ["Ctrl+W", "ControlLeft KeyW"]],
];

export function keyButtons(hands) {
  const key = (label, onclick, name) => h("button", { type: "button", onclick, "aria-label": name }, label);
  const modifiers = Object.entries(MODIFIERS).map(([label, code]) => {
    const element = key(label, () => hands.toggleLatch(code));
    hands.addEventListener("change", () => setAttributes(element, { "aria-pressed": String(hands.latched.has(code)) }));
    return element;
  });
  const groups = GROUPS.map((keys) =>
    keys.map(([label, codes, name]) => key(label, () => hands.tap(...codes.split(" ")), name)),
  );
  const wheel = [["Scroll up", 3], ["Scroll down", -3]].map(([label, wheel]) => key(label, () => hands.moveBy({ wheel }, 0)));
  const rows = [modifiers, ...groups, wheel].map((keys) => h("div.group", keys));
  return h("fieldset.keys", { "aria-label": "Keys", hidden: true, "data-repeats": true }, rows);
}
