// The client for the box's HTTP API. The session cookie authenticates every request.

import { toast } from "./notify.js";
import { sleep } from "./time.js";

const UNREACHABLE_MESSAGE = "The box does not answer. Check its power and its network.";

export class ApiError extends Error {
  constructor(status, { code, message } = {}) {
    super(toSentence(message ?? `the box answered with status ${status}`));
    this.status = status;
    this.code = code;
  }
}

/** Capitalises an API message and ends it with a full stop. */
export function toSentence(message) {
  return message.replace(/^\p{Ll}(?=\p{Ll}*\s)/u, (first) => first.toUpperCase()).replace(/[^.!?]$/, "$&.");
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
  if (!(await api.get("/api/session")).role) location.reload();
}

function handleErrorResponse(url, status, body) {
  if (status === 401 && url !== "/api/session") reloadIfSignedOut().catch(() => {});
  return new ApiError(status, body?.error);
}

export async function request(url, options = {}) {
  const response = await fetch(url, options).catch((error) => {
    throw options.signal?.aborted ? error : new ApiError(0, { code: "unreachable", message: UNREACHABLE_MESSAGE });
  });
  if (response.ok) return response;
  throw handleErrorResponse(url, response.status, await response.json().catch(() => null));
}

const jsonRequest = (method) => async (url, body = {}, signal) => {
  const headers = { "content-type": "application/json" };
  return (await request(url, { method, headers, body: JSON.stringify(body), signal })).json();
};

export const api = {
  get: async (url, signal) => (await request(url, { signal })).json(),
  delete: async (url) => (await request(url, { method: "DELETE" })).json(),
  post: jsonRequest("POST"),
  patch: jsonRequest("PATCH"),
  tool: (name, args, signal) => api.post(`/api/tools/${name}`, args, signal),
};

export function openSocket(path) {
  return Object.assign(new WebSocket(location.origin.replace("http", "ws") + path), { binaryType: "arraybuffer" });
}

/** Posts a file or JSON, and yields each line of the NDJSON response. */
export async function* postStream(url, body, signal) {
  const response = await request(url, { method: "POST", body: body instanceof Blob ? body : JSON.stringify(body), signal });
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let partialLine = "";
  for (let chunk; !(chunk = await reader.read()).done; ) {
    const lines = (partialLine + chunk.value).split("\n");
    partialLine = lines.pop();
    yield* lines.filter(Boolean).map((line) => JSON.parse(line));
  }
}

/** Uploads a file with XMLHttpRequest, because `fetch` reports no upload progress. */
export function upload(url, file, onProgress, type = "application/octet-stream") {
  return new Promise((resolve, reject) => {
    const xhr = Object.assign(new XMLHttpRequest(), { responseType: "json" });
    xhr.upload.onprogress = ({ loaded, total }) => onProgress(loaded / total);
    xhr.onload = () => (xhr.status < 300 ? resolve(xhr.response) : reject(handleErrorResponse(url, xhr.status, xhr.response)));
    xhr.onerror = () => reject(new ApiError(0, { message: "the upload broke off; check the network and try again" }));
    xhr.open("POST", url);
    xhr.setRequestHeader("content-type", type);
    xhr.send(file);
  });
}

/** Fetches the file before saving it, because a plain link would save an error response as the file. */
export async function download(url, name, options) {
  const response = await request(url, options);
  for (const { message } of JSON.parse(response.headers.get("afterimage-left-out") ?? "[]")) toast(`${message}.`, "warning");
  const href = URL.createObjectURL(await response.blob());
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
