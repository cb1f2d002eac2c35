// The Screen page: the picture, its text and its controls, beside the conversation.

import { chatPanel } from "../chat/panel.js";
import { controlPanel } from "../control/panel.js";
import { api, download, withQuery } from "../lib/api.js";
import { box } from "../lib/box.js";
import { button, ownerOnly, select } from "../lib/controls.js";
import { h, onChange, setAttributes, setChildren } from "../lib/dom.js";
import { fileName } from "../lib/format.js";
import { screenStatus } from "./live.js";
import { momentList } from "./moments.js";
import { Player } from "./player.js";
import { scrollback } from "./scrollback.js";
import { scrubber } from "./scrubber.js";

const SHORTCUTS = {
  ",": (player) => player.step(-1),
  ".": (player) => player.step(1),
  "[": (player) => player.jump(-1),
  "]": (player) => player.jump(1),
  l: (player) => player.goLive(),
};

export function screenPage(signal) {
  const player = new Player(signal);
  const chat = chatPanel(signal);
  const viewer = h("section.viewer", { "aria-label": "Picture", tabindex: -1 });
  const controls = h(
    "div.controls",
    scrubber(player),
    h("div.toolbar", playbackControls(player), actionButtons(player, chat, viewer)),
  );
  const stage = h("div.stage", player.picture.element, scrollback(player, signal));
  const control = ownerOnly(() => controlPanel(player, viewer, signal));
  setChildren(viewer, heading(player, control?.bar, signal), stage, control?.keys, controls, momentList(player));
  // The shortcuts work only within the viewer, so they never take keys from a screen reader or a text field.
  viewer.onkeydown = ({ key, metaKey, target }) => metaKey || target.matches("select, [type=search]") || SHORTCUTS[key]?.(player);
  player.dispatchEvent(new Event("change"));
  return h("div.screen-page", viewer, chat.element);
}

function heading(player, controlBar, signal) {
  const chooser = h("span");
  const resolution = h("span.muted.resolution");
  const renderChooser = onChange((names) => {
    const options = Object.fromEntries(names.map((name) => [name, name]));
    const onchange = ({ target }) => player.goLive(target.value);
    setChildren(chooser, names.length > 1 && select(options, { "aria-label": "Screen", onchange }));
  });
  box.watchStatus(({ screens }) => {
    const { width, height } = screenStatus(player.screen) ?? {};
    renderChooser(screens.map(({ name }) => name));
    setChildren(resolution, width > 0 && `${width} × ${height}`);
  }, signal);
  return h("header", h("h1", { tabindex: -1 }, "Screen"), chooser, resolution, controlBar);
}

function playbackControls(player) {
  const stepButton = (label, key, symbol) => {
    const options = { kind: "square", symbol, title: `${label} (${key})`, "aria-keyshortcuts": key };
    return button(label, () => void SHORTCUTS[key](player), options);
  };
  const stepButtons = [
    stepButton("Previous moment", "[", "earlier"),
    stepButton("Previous frame", ",", "back"),
    stepButton("Next frame", ".", "forward"),
    stepButton("Next moment", "]", "later"),
  ];
  const live = button("Live", () => (player.session ? player.goLive() : player.step(0)), { kind: "live", symbol: "record" });
  player.addEventListener("change", () => {
    for (const control of [...stepButtons, live]) control.disabled = !player.momentMap.seconds;
    setAttributes(live, {
      "aria-pressed": String(!player.session && !live.disabled),
      title: player.session ? "Back to live (l)" : "Hold the picture",
    });
  });
  return h("div.row", h("div.group", { "data-repeats": true }, stepButtons), live);
}

function actionButtons(player, chat, viewer) {
  const savePicture = () => {
    const { session, frame, screen } = player;
    return download(session ? `${session.url}/frames/${frame}` : withQuery("/api/screen/frame", { screen }), fileName("png"));
  };
  const saveClip = () => {
    const { session, screen } = player;
    return download(session ? `${session.url}/clip` : withQuery("/api/screen/clip", { screen }), fileName("mp4"));
  };
  const toggleFullScreen = () => (document.fullscreenElement ? document.exitFullscreen() : viewer.requestFullscreen());
  const askAboutFrame = async () => {
    const { session, frame } = player;
    const question = await questionAboutFrame(player);
    if (document.fullscreenElement) await document.exitFullscreen();
    await chat.ask(question, session ? { reel: session.id, number: frame } : undefined);
  };
  const ask = ownerOnly(() => button("Ask about this", askAboutFrame, { kind: "plain.ask", symbol: "chat" }));
  const saveButtons = [
    button("Save this picture", savePicture, { kind: "quiet.square.save", symbol: "picture" }),
    button("Download the clip", saveClip, { kind: "quiet.square.save", symbol: "download" }),
  ];
  player.addEventListener("change", () => {
    for (const control of [ask, ...saveButtons].filter(Boolean)) control.disabled = !player.momentMap.seconds;
  });
  const fullScreen =
    document.fullscreenEnabled && button("Full screen", toggleFullScreen, { kind: "quiet.square", symbol: "expand" });
  return h("div.row", ask, saveButtons, fullScreen);
}

/**
 * Builds a question that gives the frame's age. It never quotes the screen, because a message is trusted as
 * the user's own words.
 */
async function questionAboutFrame({ session, ago, screen }) {
  const screenName = screen ? `screen “${screen}”` : "the screen";
  if (!session) return `What is on ${screenName} now?`;
  const ring = await api.get(withQuery("/api/screen/marks", { screen }));
  const age = ago + ring.end - session.momentMap.end;
  // A model looks in the ring. Without one, the box reads the held frame itself.
  if (age > ring.seconds + 0.5 && box.status.model.state !== "off") {
    throw new Error("The box has moved on from this frame, and can no longer answer about it. You can still save it.");
  }
  return `What appeared on ${screenName} about ${age.toFixed(1)} seconds ago?`;
}
