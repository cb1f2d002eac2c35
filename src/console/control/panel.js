// The controls with which the user takes over the computer's keyboard and mouse.

import { toSentence } from "../lib/api.js";
import { box } from "../lib/box.js";
import { button, field } from "../lib/controls.js";
import { h, icon, onChange, setAttributes, setChildren } from "../lib/dom.js";
import { renderInline } from "../lib/markdown.js";
import { dialog } from "../lib/notify.js";
import { Hands } from "./hands.js";
import { ESCAPE_CHORD, keyboardField } from "./keyboard.js";
import { keyButtons } from "./keys.js";
import { passPointer } from "./pointer.js";
import { powerButton } from "./power.js";

const IS_TOUCH = matchMedia("(pointer: coarse)").matches;

/** Returns `bar` for the viewer's heading, and `keys` for below the picture. */
export function controlPanel(player, viewer, signal) {
  const hands = new Hands(player, signal);
  const keyboard = keyboardField(hands, () => {
    document.exitPointerLock?.();
    giveBack.focus();
  });
  const surface = h("div.surface", keyboard);
  const focusKeyboard = () => keyboard.focus({ preventScroll: true });
  const keys = keyButtons(hands);

  async function takeControl() {
    if (player.session) player.goLive();
    await hands.take();
    focusKeyboard();
  }

  /** Over a past frame, a press only returns to the live view. */
  function handlePress() {
    if (player.session) player.goLive();
    focusKeyboard();
    return player.isLive;
  }

  const take = button("Take control", takeControl, { kind: "primary", symbol: "pointer" });
  const giveBack = button("Give back", () => hands.giveBack(), { kind: "primary", title: "Give back control" });
  const stopTyping = button("Stop typing", () => hands.stop(), { symbol: "stop" });
  const tools = h("fieldset.row.tools", { "aria-label": "Input" });
  setChildren(tools, toolButtons(hands, { keyboard, keys, surface, focusKeyboard }));
  const status = h("span.control-status", { role: "status" });
  const showStatus = onChange((state) => setChildren(status, state && statusLine(state)));

  function render() {
    const { hasControl } = hands;
    const hadFocus = viewer.contains(document.activeElement);
    const wasInControl = viewer.classList.contains("in-control");
    viewer.classList.toggle("in-control", hasControl);
    surface.classList.toggle("past", !player.isLive);
    surface.hidden = tools.hidden = giveBack.hidden = !hasControl;
    tools.disabled = keys.disabled = !player.isLive;
    stopTyping.hidden = !hands.isTyping;
    take.hidden = hasControl || !hands.canTake || ["off", "absent", undefined].includes(box.status?.keyboard.state);
    showStatus(hasControl && describe(player.isLive, document.activeElement === keyboard && document.hasFocus(), surface));
    if (hasControl === wasInControl) return;
    lockKeyboard(hasControl);
    if (hasControl) return;
    document.exitPointerLock?.();
    if (hadFocus) take.focus();
  }

  let wasLive = player.isLive;
  player.addEventListener("change", () => {
    if (hands.hasControl && player.isLive && !wasLive && viewer.contains(document.activeElement)) focusKeyboard();
    wasLive = player.isLive;
    render();
  });
  hands.addEventListener("change", render);
  box.watchStatus(render, signal);
  for (const type of ["focus", "blur"]) keyboard.addEventListener(type, () => setTimeout(render));
  document.addEventListener("pointerlockchange", render, { signal });
  document.addEventListener("fullscreenchange", () => hands.hasControl && focusKeyboard(), { signal });
  // A click on a key leaves the focus where it is, so that typing goes on and a phone's keyboard stays open.
  tools.onmousedown = keys.onmousedown = (event) => event.preventDefault();
  passPointer(surface, player.picture, hands, handlePress);
  player.picture.element.append(surface);
  hands.dispatchEvent(new Event("change"));
  return { bar: [status, h("div.row.control-buttons", stopTyping, tools, powerButton(signal), take, giveBack)], keys };
}

function toolButtons(hands, { keyboard, keys, surface, focusKeyboard }) {
  const showKeys = button("Keys", toggleKeys, { symbol: "keys", "aria-expanded": "false" });

  function toggleKeys() {
    keys.hidden = !keys.hidden;
    setAttributes(showKeys, { "aria-expanded": String(!keys.hidden) });
  }

  async function paste() {
    const text = await askForText();
    focusKeyboard();
    if (text) hands.type(text);
  }

  async function captureMouse() {
    focusKeyboard();
    await surface.requestPointerLock();
  }

  /** A phone looks at the input mode only when the field gets the focus. */
  function togglePhoneKeyboard() {
    const isOpen = keyboard.inputMode === "text" && document.activeElement === keyboard;
    keyboard.blur();
    keyboard.inputMode = isOpen ? "none" : "text";
    focusKeyboard();
  }

  return [
    h("button", { type: "button", onclick: () => hands.tap("ControlLeft", "AltLeft", "Delete") }, "Ctrl+Alt+Del"),
    showKeys,
    button("Paste", paste, { symbol: "paste", title: "Type a text into the computer" }),
    IS_TOUCH
      ? button("Keyboard", togglePhoneKeyboard, { symbol: "keyboard" })
      : button("Capture mouse", captureMouse, { symbol: "mouse", title: "Send the mouse's movements, as firmware needs them" }),
  ];
}

async function askForText() {
  const text = h("textarea.screen-text", { rows: 5, autofocus: true, spellcheck: "false", autocapitalize: "none" });
  const hint = "The box types it key by key, and a line break is Enter. It is not stored.";
  const buttons = [h("button", "Cancel"), h("button.primary", { value: "type" }, "Type it")];
  return (await dialog("Paste a text", field("Text", text, hint), buttons)) === "type" ? text.value : "";
}

function statusLine({ tone, symbol, title, hint }) {
  return [h(`span.badge.${tone}`, icon(symbol), title), h("span.muted", renderInline(hint))];
}

function describe(isLive, hasFocus, surface) {
  if (!isLive) return { tone: "warning", symbol: "pause", title: "Looking back", hint: "Nothing is sent until you go live." };
  const { error } = box.status.keyboard;
  if (error) return { tone: "warning", symbol: "warning", title: "No keyboard", hint: toSentence(error) };
  const inControl = (hint) => ({ tone: "busy", symbol: "pointer", title: "You have control", hint });
  if (IS_TOUCH) return inControl("");
  if (document.pointerLockElement === surface) return inControl(`${ESCAPE_CHORD} frees your keyboard and mouse.`);
  const pointing = box.status.pointer.state === "unsupported" ? " To point here, choose “Capture mouse”." : "";
  return inControl((hasFocus ? `${ESCAPE_CHORD} frees your keyboard.` : "Click the picture to type.") + pointing);
}

/** In full screen, this gets the page keys such as Alt+Tab and Escape. Not every browser has it. */
function lockKeyboard(isLocked) {
  if (isLocked) navigator.keyboard?.lock().catch(() => {});
  else navigator.keyboard?.unlock();
}
