// The Recordings page: video on the box's disk, and the clips that its button has saved.

import { api, download, route, upload } from "../lib/api.js";
import { box } from "../lib/box.js";
import { badge, button, deleting, fileButton, forOwner } from "../lib/controls.js";
import { h } from "../lib/dom.js";
import { bytes, position, when } from "../lib/format.js";
import { empty, loaded, page } from "../lib/states.js";
import { repeat } from "../lib/time.js";
import { nameOf, recordingPage } from "./recording.js";

const GROWTH_INTERVAL = 5000;

export function recordingsPage(signal, id) {
  if (/^[\w-]+$/.test(id ?? "")) return recordingPage(signal, id);
  const recordings = loaded(() => api.get("/api/recordings", signal), (reply) => list(reply, recordings.reload));
  const clips = loaded(() => api.get("/api/clips", signal), (reply) => clipList(reply, clips.reload));
  box.on("recording resync", recordings.reload, signal);
  box.on("clip_saved resync", clips.reload, signal);
  repeat(GROWTH_INTERVAL, signal, () => recordings.element.matches(":focus-within") || recordings.reload());

  const start = () => api.post("/api/recordings").then(recordings.reload);
  const importing = async (file, report) => {
    const type = file.type.startsWith("video/") ? file.type : "video/mp4";
    await upload(route("/api/recordings", { name: file.name, wait: false }), file, report, type);
    await recordings.reload();
  };
  const actions = forOwner(() => [
    fileButton("Import a video", "video/*,.mkv", importing),
    button("Record the screen", start, { kind: "primary", symbol: "record" }),
  ]);
  const summary = "Longer stretches of video, which the box can study.";
  return page("Recordings", summary, actions, recordings.element, h("h2", "Clips"), clips.element);
}

function list({ recordings, used_bytes, quota_bytes }, reload) {
  if (!recordings.length) return empty("recordings", "No recordings", "Record the screen or import a video, and then ask about it.");
  const room = h("meter", { value: used_bytes, max: quota_bytes, "aria-label": "Room used" });
  const use = h("p.row.muted", room, `${bytes(used_bytes)} of ${bytes(quota_bytes)}`);
  return [h("ul.list", recordings.map((recording) => item(recording, reload))), use];
}

function item(recording, reload) {
  const { id, state, started, seconds, bytes: size, note } = recording;
  const [url, name] = [`/api/recordings/${id}`, nameOf(recording)];
  const facts = [when(started), position(seconds), bytes(size), note].filter(Boolean).join(" · ");
  const stop = () => api.post(`${url}/stop`).then(reload);
  return h(
    "li",
    h("div", h("a.cover-link", { href: `#/recordings/${id}` }, name), h("p.muted", facts)),
    state !== "ended" && badge(state),
    forOwner(() => (state === "recording" ? button("Stop", stop, { symbol: "stop" }) : deleting(name, url, reload))),
  );
}

function clipList({ clips }, reload) {
  if (!clips.length) return h("p.muted", "None yet. A double press of the box's button saves the last minute here.");
  return h("ul.list", clips.map(({ name, bytes: size }) => {
    const url = `/api/clips/${encodeURIComponent(name)}`;
    const save = button(`Download ${name}`, () => download(url, name), { kind: "quiet.square", symbol: "download" });
    return h("li", h("div", h("p", name), h("p.muted", bytes(size))), save, forOwner(() => deleting(name, url, reload)));
  }));
}
