// Plays `/api/screen/stream`. Nothing is buffered: each frame is drawn as soon as it is decoded.

import { openSocket, withQuery } from "../lib/api.js";
import { Redraw, WHOLE } from "./redraw.js";

/** The box sends a frame or a notice every second, so this long without one means a dead link or decoder. */
const STALL_TIMEOUT = 5000;
/** A decoder that is this far behind when a keyframe comes drops what it has. */
const MAX_QUEUED_FRAMES = 5;
/** While the decoder is catching up, a frame is drawn only this often. */
const CATCH_UP_DRAW_INTERVAL = 100;

/** Browsers have a decoder only for HTTPS and for localhost. */
export const canPlayVideo = "VideoDecoder" in window;

/**
 * Calls `onFrame` with each `VideoFrame` that shows something new, and with the region to draw if that is not all
 * of it. Calls `onNoPicture` with the screen's status while it has none.
 * Resolves when the stream has ended for any reason, which includes a hidden page.
 */
export function playVideo(screen, pageSignal, { onFrame, onNoPicture }) {
  const { promise, resolve } = Promise.withResolvers();
  const listeners = new AbortController();
  const { signal } = listeners;
  const socket = openSocket(withQuery("/api/screen/stream", { screen }));
  const decoder = new VideoDecoder({ output, error: end });
  const redraw = new Redraw();
  let watchdog = setTimeout(end, STALL_TIMEOUT);
  let format = null;
  let isKeyframeNext = false;
  let nextRegion = null;
  /** What each frame in the decoder changes, by its number. */
  const changes = new Map();
  let hasPicture = false;
  let received = 0;
  let drawnAt = performance.now();

  function end() {
    listeners.abort();
    clearTimeout(watchdog);
    socket.close();
    if (decoder.state !== "closed") decoder.close();
    resolve();
  }

  function feedWatchdog() {
    clearTimeout(watchdog);
    watchdog = setTimeout(end, STALL_TIMEOUT);
  }

  function output(frame) {
    feedWatchdog();
    const change = changes.get(frame.timestamp);
    changes.delete(frame.timestamp);
    if (hasPicture && (frame.timestamp === received || performance.now() - drawnAt > CATCH_UP_DRAW_INTERVAL)) {
      drawnAt = performance.now();
      const part = redraw.partFor(change === undefined ? WHOLE : change);
      if (part) onFrame(frame, part === WHOLE ? null : part);
    } else {
      redraw.skip();
    }
    frame.close();
  }

  function prepareForKeyframe({ codec, width, height }) {
    const previous = format;
    format = `${codec} ${width} ${height}`;
    isKeyframeNext = true;
    if (format === previous && decoder.decodeQueueSize <= MAX_QUEUED_FRAMES) return;
    decoder.reset();
    changes.clear();
    decoder.configure({ codec, codedWidth: width, codedHeight: height, optimizeForLatency: true });
  }

  function receive({ data }) {
    if (typeof data !== "string") {
      changes.set(++received, redraw.changeIn({ bytes: data.byteLength, isKeyframe: isKeyframeNext, region: nextRegion }));
      decoder.decode(new EncodedVideoChunk({ type: isKeyframeNext ? "key" : "delta", timestamp: received, data }));
      isKeyframeNext = false;
      nextRegion = null;
      hasPicture = true;
      return;
    }
    const notice = JSON.parse(data);
    if (notice.type === "keyframe") return prepareForKeyframe(notice);
    if (notice.type === "changed") return void (nextRegion = notice.region);
    feedWatchdog();
    redraw.skip();
    hasPicture = false;
    onNoPicture(notice.screen);
  }

  function receiveOrEnd(event) {
    try {
      receive(event);
    } catch {
      end();
    }
  }

  socket.addEventListener("message", receiveOrEnd, { signal });
  socket.addEventListener("close", end, { signal });
  pageSignal.addEventListener("abort", end, { signal });
  document.addEventListener("visibilitychange", end, { signal });
  return promise;
}
