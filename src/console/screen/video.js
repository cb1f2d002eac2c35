// Plays `/api/screen/stream`. Nothing is buffered: each frame is drawn as soon as it is decoded.

import { openSocket, withQuery } from "../lib/api.js";

/** The box sends a frame or a notice every second, so this long without one means a dead link or decoder. */
const STALL_TIMEOUT = 5000;
/** A decoder that is this far behind when a keyframe comes drops what it has. */
const MAX_QUEUED_FRAMES = 5;
/** While the decoder is catching up, a frame is drawn only this often. */
const CATCH_UP_DRAW_INTERVAL = 100;
/** The smallest frame so far is taken for one that changes nothing. Their headers differ in length by this much. */
const EMPTY_FRAME_SLACK = 1;

/** Browsers have a decoder only for HTTPS and for localhost. */
export const canPlayVideo = "VideoDecoder" in window;

/**
 * Calls `onFrame` with each `VideoFrame` that shows something new, `onPreview` with a part of the next one and its
 * region, and `onNoPicture` with the screen's status while it has none.
 * Resolves when the stream has ended for any reason, which includes a hidden page.
 */
export function playVideo(screen, pageSignal, { onFrame, onPreview, onNoPicture }) {
  const { promise, resolve } = Promise.withResolvers();
  const listeners = new AbortController();
  const { signal } = listeners;
  const socket = openSocket(withQuery("/api/screen/stream", { screen }));
  const decoder = new VideoDecoder({ output, error: end });
  let watchdog = setTimeout(end, STALL_TIMEOUT);
  let format = null;
  let isKeyframeNext = false;
  let hasPicture = false;
  let emptyBytes = Infinity;
  // These four count frames, from 1. Frames before `previewed` would undo the preview, and drawing that one would
  // only delay its paint.
  let [received, lastChanged, previewed, drawn] = [0, 0, 0, 0];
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
    const isNews = drawn < lastChanged && frame.timestamp > previewed;
    const isDue = frame.timestamp === received || performance.now() - drawnAt > CATCH_UP_DRAW_INTERVAL;
    if (hasPicture && isNews && isDue) {
      [drawn, drawnAt] = [frame.timestamp, performance.now()];
      onFrame(frame);
    }
    frame.close();
  }

  async function showPreview({ region, png, frames_before: framesBefore }) {
    if (!("ImageDecoder" in window)) return;
    const number = received + framesBefore + 1;
    const data = Uint8Array.from(atob(png), (byte) => byte.charCodeAt(0));
    const pngDecoder = new ImageDecoder({ type: "image/png", data });
    const { image } = await pngDecoder.decode();
    if (hasPicture && drawn < number && !signal.aborted) {
      [previewed, lastChanged] = [number, Math.max(lastChanged, number + 1)];
      onPreview(image, region);
    }
    image.close();
    pngDecoder.close();
  }

  function prepareForKeyframe({ codec, width, height }) {
    const previous = format;
    format = `${codec} ${width} ${height}`;
    isKeyframeNext = true;
    if (format === previous && decoder.decodeQueueSize <= MAX_QUEUED_FRAMES) return;
    decoder.reset();
    decoder.configure({ codec, codedWidth: width, codedHeight: height, optimizeForLatency: true });
  }

  function receive({ data }) {
    if (typeof data !== "string") {
      decoder.decode(new EncodedVideoChunk({ type: isKeyframeNext ? "key" : "delta", timestamp: ++received, data }));
      // Drawing is most of a frame's cost in a browser without a GPU.
      const isEmpty = !isKeyframeNext && Math.abs(data.byteLength - emptyBytes) <= EMPTY_FRAME_SLACK;
      if (!isEmpty) lastChanged = Math.max(lastChanged, received);
      emptyBytes = Math.min(emptyBytes, data.byteLength);
      isKeyframeNext = false;
      hasPicture = true;
      return;
    }
    const notice = JSON.parse(data);
    if (notice.type === "keyframe") return prepareForKeyframe(notice);
    if (notice.type === "preview") return void showPreview(notice).catch(end);
    feedWatchdog();
    [hasPicture, drawn] = [false, 0];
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
