// A text field, unseen, that passes its keys on to the computer while it has the focus.
//
// A real keyboard's keys go by their place, so that the computer's own layout applies. A phone's keyboard has no
// places, and only edits the field. What it adds is typed as a text, and what it removes becomes Backspace.

import { h } from "../lib/dom.js";

/** This frees the keyboard in QEMU too. */
export const ESCAPE_CHORD = "Ctrl+Alt+G";
/** A phone reports no Backspace in an empty field. */
const PADDING = "\u200b".repeat(8);
/** Windows reports AltGr as the left Ctrl and then the right Alt, within this many milliseconds. */
const ALT_GRAPH_DELAY = 20;
const IS_APPLE = /Mac|iPhone|iPad/.test(navigator.platform);

/** Calls `onEscape` when the user asks for the keyboard back. */
export function keyboardField(hands, onEscape) {
  const field = h("textarea", {
    "aria-label": `The computer's keyboard. ${ESCAPE_CHORD} leaves it.`,
    inputmode: "none",
    autocapitalize: "none",
    autocomplete: "off",
    autocorrect: "off",
    spellcheck: "false",
  });
  let sentText = PADDING;
  let controlPressedAt = -Infinity;

  function resetText() {
    field.value = sentText = PADDING;
  }

  /** Returns the key's code, or null for a key that is left to edit the field. */
  function takeKey(event) {
    // The console's own shortcuts must not see it.
    event.stopPropagation();
    const isPhoneText = field.inputMode === "text" && event.key.length === 1 && !event.ctrlKey;
    if (!event.code || event.code === "Unidentified" || event.keyCode === 229 || isPhoneText) return null;
    event.preventDefault();
    return event.code;
  }

  field.onkeydown = (event) => {
    const code = takeKey(event);
    if (!code || event.repeat) return;
    if (code === "KeyG" && event.ctrlKey && event.altKey && !event.getModifierState("AltGraph")) return onEscape();
    if (code === "ControlLeft") controlPressedAt = event.timeStamp;
    if (event.key === "AltGraph" && event.timeStamp - controlPressedAt < ALT_GRAPH_DELAY) hands.setKey("ControlLeft", false);
    // A Mac reports no release of Caps Lock, nor of a key that was pressed with Command.
    const lacksRelease = IS_APPLE && (code === "CapsLock" || (event.metaKey && !/^(Meta|Shift|Alt|Control)/.test(code)));
    if (lacksRelease) hands.tap(code);
    else hands.setKey(code, true);
  };

  field.onkeyup = (event) => {
    const code = takeKey(event);
    // Windows reports only the release of Print Screen, and a Mac reports Caps Lock going off as one.
    const lacksPress = code === "PrintScreen" || (IS_APPLE && code === "CapsLock");
    if (lacksPress && !hands.isHeld(code)) hands.tap(code);
    else hands.setKey(event.code, false);
  };

  field.oninput = ({ isComposing }) => {
    const [before, after] = [[...sentText], [...field.value]];
    let same = 0;
    while (same < before.length && before[same] === after[same]) same++;
    for (let removed = before.length - same; removed > 0; removed--) hands.tap("Backspace");
    const added = after.slice(same).join("");
    // The box types a text with no modifier down, so a chord has to name its key.
    if (hands.latched.size && /^[a-z]$/i.test(added)) hands.tap(`Key${added.toUpperCase()}`);
    else if (added) hands.type(added);
    sentText = field.value;
    // A word that is being composed may still be changed.
    if (!isComposing) resetText();
  };

  field.addEventListener("compositionend", () => setTimeout(resetText));
  field.onfocus = resetText;
  field.onblur = () => {
    resetText();
    hands.releaseAll();
  };
  return field;
}
