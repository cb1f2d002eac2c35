// The client for the box's HTTP API. The session cookie authenticates every request.

import { toast } from "./notify.js";
import { urlOf } from "./root.js";
import { sleep } from "./time.js";
import { guardTabDuring, reloadWithoutAsking } from "./work.js";

const UNREACHABLE_MESSAGE = "The box does not answer. Check its power and its network.";
/** A proxy gives these, with a page of its own, for a box that does not answer. */
const GATEWAY_STATUSES = [502, 503, 504];

export class ApiError extends Error {
  constructor(status, { code, message } = {}) {
    super(toSentence(message ?? `the box answered with status ${status}`));
    this.status = status;
    this.code = code;
  }
}

const unreachable = () => new ApiError(0, { code: "unreachable", message: UNREACHABLE_MESSAGE });

/** Capitalises an API message, or the name of the field that it begins with, and ends it with a full stop. */
export function toSentence(message) {
  const spaced = message.replace(/^\w+(?=: )/, (name) => name.replaceAll("_", " "));
  return spaced.replace(/^\p{Ll}(?=\p{Ll}*:?\s)/u, (first) => first.toUpperCase()).replace(/[^.!?]$/, "$&.");
}

/** The box reads "yesterday" or "3pm" in this zone. The offset serves if it does not know the name. */
function timeZones() {
  const offset = new Date().toString().match(/GMT([+-]\d{4})/)[1];
  return `${Intl.DateTimeFormat().resolvedOptions().timeZone}, ${offset}`;
}

/** Appends the query parameters that have a value. */
export function withQuery(path, parameters = {}) {
  const present = Object.entries(parameters).filter(([, value]) => value != null && value !== "");
  return present.length ? `${path}?${new URLSearchParams(present)}` : path;
}

/** Reloading shows the sign-in page, and removes all screen content from the page. */
async function reloadIfSignedOut() {
  // The rejected request may only have raced with a new cookie, as when the token is replaced.
  await sleep(300);
  if (!(await api.get("/api/session")).role) reloadWithoutAsking();
}

function handleErrorResponse(url, status, body) {
  if (status === 401 && url !== "/api/session") reloadIfSignedOut().catch(() => {});
  return !body && GATEWAY_STATUSES.includes(status) ? unreachable() : new ApiError(status, body?.error);
}

/** Returns a handler for the failure of a fetch, or of reading its body. */
const rethrow = (signal) => (error) => Promise.reject(signal?.aborted ? error : unreachable());

export async function request(url, options = {}) {
  const headers = { "afterimage-time-zone": timeZones(), ...options.headers };
  const response = await fetch(urlOf(url), { ...options, headers }).catch(rethrow(options.signal));
  if (response.ok) return response;
  throw handleErrorResponse(url, response.status, await response.json().catch(() => null));
}

async function requestJson(url, options) {
  return (await request(url, options)).json().catch(rethrow(options.signal));
}

const jsonRequest = (method) => (url, body = {}, signal) => {
  const headers = { "content-type": "application/json" };
  return requestJson(url, { method, headers, body: JSON.stringify(body), signal });
};

export const api = {
  get: (url, signal) => requestJson(url, { signal }),
  delete: (url) => requestJson(url, { method: "DELETE", keepalive: true }),
  post: jsonRequest("POST"),
  patch: jsonRequest("PATCH"),
  tool: (name, args, signal) => api.post(`/api/tools/${name}`, args, signal),
};

export function openSocket(path) {
  return Object.assign(new WebSocket(location.origin.replace("http", "ws") + urlOf(path)), { binaryType: "arraybuffer" });
}

/** Posts a file or JSON, and yields each line of the NDJSON response. */
export async function* postStream(url, body, signal) {
  const response = await request(url, { method: "POST", body: body instanceof Blob ? body : JSON.stringify(body), signal });
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let partialLine = "";
  for (let chunk; !(chunk = await reader.read().catch(rethrow(signal))).done; ) {
    const lines = (partialLine + chunk.value).split("\n");
    partialLine = lines.pop();
    yield* lines.filter(Boolean).map((line) => JSON.parse(line));
  }
  if (partialLine) yield JSON.parse(partialLine);
}

/** Uploads a file with XMLHttpRequest, because `fetch` reports no upload progress. */
export function upload(url, file, onProgress, type = "application/octet-stream") {
  const sending = new Promise((resolve, reject) => {
    const xhr = Object.assign(new XMLHttpRequest(), { responseType: "json" });
    xhr.upload.onprogress = ({ loaded, total }) => onProgress(loaded / total);
    xhr.onload = () => (xhr.status < 300 ? resolve(xhr.response) : reject(handleErrorResponse(url, xhr.status, xhr.response)));
    xhr.onerror = () => reject(new ApiError(0, { message: "the upload broke off; check the network and try again" }));
    xhr.open("POST", urlOf(url));
    xhr.setRequestHeader("content-type", type);
    xhr.send(file);
  });
  return guardTabDuring(sending);
}

/** Fetches the file before saving it, because a plain link would save an error response as the file. */
export async function download(url, name, options) {
  const response = await request(url, options);
  for (const { message } of JSON.parse(response.headers.get("afterimage-left-out") ?? "[]")) toast(`${message}.`, "warning");
  const href = URL.createObjectURL(await response.blob().catch(rethrow()));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
