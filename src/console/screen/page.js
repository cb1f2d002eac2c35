// The Screen page: the picture and its controls, beside the conversation.

import { chatPanel } from "../chat/panel.js";
import { api, download, route } from "../lib/api.js";
import { box } from "../lib/box.js";
import { button, forOwner, select } from "../lib/controls.js";
import { assign, fill, h, onChange } from "../lib/dom.js";
import { fileName } from "../lib/format.js";
import { screenStatus } from "./live.js";
import { moments } from "./moments.js";
import { Player } from "./player.js";
import { scrubber } from "./scrubber.js";

const SHORTCUTS = {
  ",": (player) => player.step(-1),
  ".": (player) => player.step(1),
  "[": (player) => player.jump(-1),
  "]": (player) => player.jump(1),
  l: (player) => player.goLive(),
};

export function screenPage(signal) {
  const [player, chat] = [new Player(signal), chatPanel(signal)];
  const viewer = h("section.viewer", { "aria-label": "Picture", tabindex: -1 });
  const controls = h("div.controls", scrubber(player), h("div.toolbar", transport(player), tools(player, chat, viewer)));
  fill(viewer, heading(player, signal), player.picture.element, controls, moments(player));
  // Only within the viewer, so that they never take a screen reader's or a text field's keys.
  viewer.onkeydown = ({ key, metaKey, target }) => metaKey || target.matches("select") || SHORTCUTS[key]?.(player);
  player.dispatchEvent(new Event("change"));
  return h("div.screen-page", viewer, chat.element);
}

function heading(player, signal) {
  const [chooser, mode] = [h("span"), h("span.muted")];
  const offer = onChange((names) => {
    const options = Object.fromEntries(names.map((name) => [name, name]));
    const onchange = ({ target }) => player.goLive(target.value);
    fill(chooser, names.length > 1 && select(options, { "aria-label": "Screen", onchange }));
  });
  box.follow(({ screens }) => {
    const { width, height } = screenStatus(player.screen) ?? {};
    offer(screens.map(({ name }) => name));
    fill(mode, width > 0 && `${width} × ${height}`);
  }, signal);
  return h("header", h("h1", { tabindex: -1 }, "Screen"), chooser, mode);
}

function transport(player) {
  const move = (label, key, symbol) => {
    const options = { kind: "square", symbol, title: `${label} (${key})`, "aria-keyshortcuts": key };
    return button(label, () => void SHORTCUTS[key](player), options);
  };
  const moves = [
    move("Previous moment", "[", "earlier"),
    move("Previous frame", ",", "back"),
    move("Next frame", ".", "forward"),
    move("Next moment", "]", "later"),
  ];
  const live = button("Live", () => (player.reel ? player.goLive() : player.step(0)), { kind: "live", symbol: "record" });
  player.addEventListener("change", () => {
    for (const control of [...moves, live]) control.disabled = !player.chart.seconds;
    assign(live, { "aria-pressed": String(!player.reel && !live.disabled), title: player.reel ? "Back to live (l)" : "Hold the picture" });
  });
  return h("div.row", h("div.group", moves), live);
}

function tools(player, chat, viewer) {
  const savePicture = () => {
    const { reel, frame, screen } = player;
    return download(reel ? `${reel.url}/frames/${frame}` : route("/api/screen/frame", { screen }), fileName("png"));
  };
  const saveClip = () => {
    const { reel, screen } = player;
    return download(reel ? `${reel.url}/clip` : route("/api/screen/clip", { screen }), fileName("mp4"));
  };
  const enlarge = () => (document.fullscreenElement ? document.exitFullscreen() : viewer.requestFullscreen());
  const ask = forOwner(() => button("Ask about this", () => question(player).then(chat.ask), { symbol: "chat" }));
  const saving = [
    button("Save this picture", savePicture, { kind: "quiet.square", symbol: "picture" }),
    button("Download the clip", saveClip, { kind: "quiet.square", symbol: "download" }),
  ];
  player.addEventListener("change", () => {
    for (const control of [ask, ...saving].filter(Boolean)) control.disabled = !player.chart.seconds;
  });
  const fullScreen = document.fullscreenEnabled && button("Full screen", enlarge, { kind: "quiet.square", symbol: "expand" });
  return h("div.row", ask, saving, fullScreen);
}

/** It names the time, and never quotes the screen: a message counts as the user's own words. */
async function question({ reel, ago, screen }) {
  const which = screen ? `screen “${screen}”` : "the screen";
  if (!reel) return `What is on ${which} now?`;
  const ring = await api.get(route("/api/screen/marks", { screen }));
  const age = ago + ring.end - reel.chart.end;
  if (age > ring.seconds + 0.5) {
    throw new Error("The box has moved on from this frame, and can no longer answer about it. You can still save it.");
  }
  return `What appeared on ${which} about ${Math.ceil(age)} seconds ago?`;
}
