// The Recordings page: video on the box's disk, and the clips that its button has saved.

import { api, download, upload, withQuery } from "../lib/api.js";
import { badge, button, deleteButton, fileButton, ownerOnly } from "../lib/controls.js";
import { h } from "../lib/dom.js";
import { formatBytes, formatPosition, formatTime } from "../lib/format.js";
import { toast } from "../lib/notify.js";
import { emptyState, liveView, page } from "../lib/states.js";
import { poll } from "../lib/time.js";
import { recordingName, recordingPage, renderLeftOut } from "./recording.js";

const REFRESH_INTERVAL = 5000;

export function recordingsPage(signal, id) {
  if (/^[\w-]+$/.test(id ?? "")) return recordingPage(signal, id);
  const load = (url) => () => api.get(url, signal);
  const recordings = liveView("recording", signal, load("/api/recordings"), (reply) => recordingList(reply, recordings.reload));
  const clips = liveView("clip_saved clips", signal, load("/api/clips"), (reply) => clipList(reply, clips.reload));
  poll(REFRESH_INTERVAL, signal, recordings.reload);

  const start = async () => {
    const { room } = await api.post("/api/recordings");
    const lasts = room.seconds ? `, or about ${formatPosition(room.seconds)} of a screen this busy` : "";
    toast(`It can keep ${formatBytes(room.bytes)}${lasts}. Past that, it loses its own oldest video.`);
    await recordings.reload();
  };
  const importVideo = async (file, onProgress) => {
    const type = file.type.startsWith("video/") ? file.type : "video/mp4";
    await upload(withQuery("/api/recordings", { name: file.name, wait: false }), file, onProgress, type);
    await recordings.reload();
  };
  const actions = ownerOnly(() => [
    fileButton("Import a video", "video/*,.mkv,.gif,.ts,.m2ts,.mts,.flv,.mxf", importVideo),
    button("Record the screen", start, { kind: "primary", symbol: "record" }),
  ]);
  const summary = "Longer stretches of video, which the box can study.";
  return page("Recordings", summary, actions, recordings.element, h("h2", "Clips"), clips.element);
}

function recordingList({ recordings, used_bytes, quota_bytes }, reload) {
  if (!recordings.length)
    return emptyState("recordings", "No recordings", "Record the screen or import a video, and then ask about it.");
  const meter = h("meter", { value: used_bytes, max: quota_bytes, "aria-label": "Room used" });
  const usage = h("p.row.muted", meter, `${formatBytes(used_bytes)} of ${formatBytes(quota_bytes)}`);
  return [h("ul.list", recordings.map((recording) => item(recording, reload))), usage];
}

function item(recording, reload) {
  const { id, state, started, seconds, bytes, note } = recording;
  const url = `/api/recordings/${id}`;
  const name = recordingName(recording);
  const details = [formatTime(started), formatPosition(seconds), formatBytes(bytes), note].filter(Boolean).join(" · ");
  const stop = () => api.post(`${url}/stop`).then(reload);
  return h(
    "li",
    h("div", h("a.cover-link", { href: `#/recordings/${id}` }, name), h("p.muted", details), renderLeftOut(recording)),
    state !== "ended" && badge(state),
    ownerOnly(() => (state === "recording" ? button("Stop", stop, { symbol: "stop" }) : deleteButton(name, url, reload))),
  );
}

function clipList({ clips }, reload) {
  if (!clips.length) return h("p.muted", "None yet. A double press of the box's button saves the last minute here.");
  return h(
    "ul.list",
    clips.map((clip) => {
      const { name, bytes } = clip;
      const url = `/api/clips/${encodeURIComponent(name)}`;
      const save = button(`Download ${name}`, () => download(url, name), { kind: "quiet.square", symbol: "download" });
      return h(
        "li",
        h("div", h("p", name), h("p.muted", formatBytes(bytes)), renderLeftOut(clip)),
        save,
        ownerOnly(() => deleteButton(name, url, reload)),
      );
    }),
  );
}
