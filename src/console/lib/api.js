// The box's HTTP API. The session's cookie signs every request.

import { sleep } from "./time.js";

const UNREACHABLE = "The box does not answer. Check its power and its network.";

export class ApiError extends Error {
  constructor(status, { code, message } = {}) {
    super(sentence(message ?? `the box answered with status ${status}`));
    this.status = status;
    this.code = code;
  }
}

/** The API's messages are clauses. */
export function sentence(clause) {
  return clause.replace(/^\p{Ll}(?=\p{Ll}*\s)/u, (first) => first.toUpperCase()).replace(/[^.!?]$/, "$&.");
}

/** Parameters without a value are left out. */
export function route(path, parameters = {}) {
  const given = Object.entries(parameters).filter(([, value]) => value != null && value !== "");
  return given.length ? `${path}?${new URLSearchParams(given)}` : path;
}

/** Starting afresh shows the sign-in, and leaves nothing of the screen in the page. */
async function leaveIfSignedOut() {
  // The refused request may only have crossed with a new cookie, as when the token is replaced.
  await sleep(300);
  if (!(await api.get("/api/session")).role) location.reload();
}

function refusal(url, status, body) {
  if (status === 401 && url !== "/api/session") leaveIfSignedOut().catch(() => {});
  return new ApiError(status, body?.error);
}

export async function request(url, options = {}) {
  const response = await fetch(url, options).catch((error) => {
    throw options.signal?.aborted ? error : new ApiError(0, { code: "unreachable", message: UNREACHABLE });
  });
  if (response.ok) return response;
  throw refusal(url, response.status, await response.json().catch(() => null));
}

const sending = (method) => async (url, body = {}, signal) => {
  const headers = { "content-type": "application/json" };
  return (await request(url, { method, headers, body: JSON.stringify(body), signal })).json();
};

export const api = {
  get: async (url, signal) => (await request(url, { signal })).json(),
  delete: async (url) => (await request(url, { method: "DELETE" })).json(),
  post: sending("POST"),
  patch: sending("PATCH"),
  tool: (name, args, signal) => api.post(`/api/tools/${name}`, args, signal),
};

/** Posts a file or JSON, and gives each line of a streamed reply. */
export async function* lines(url, body, signal) {
  const response = await request(url, { method: "POST", body: body instanceof Blob ? body : JSON.stringify(body), signal });
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  for (let chunk; !(chunk = await reader.read()).done; ) {
    const whole = (unfinished + chunk.value).split("\n");
    unfinished = whole.pop();
    yield* whole.filter(Boolean).map((line) => JSON.parse(line));
  }
}

/** Only XMLHttpRequest reports how much has been sent. */
export function upload(url, file, onProgress, type = "application/octet-stream") {
  return new Promise((resolve, reject) => {
    const xhr = Object.assign(new XMLHttpRequest(), { responseType: "json" });
    xhr.upload.onprogress = ({ loaded, total }) => onProgress(loaded / total);
    xhr.onload = () => (xhr.status < 300 ? resolve(xhr.response) : reject(refusal(url, xhr.status, xhr.response)));
    xhr.onerror = () => reject(new ApiError(0, { message: "the upload broke off; check the network and try again" }));
    xhr.open("POST", url);
    xhr.setRequestHeader("content-type", type);
    xhr.send(file);
  });
}

/** A plain link would save a refusal as if it were the file. */
export async function download(url, name, options) {
  const href = URL.createObjectURL(await (await request(url, options)).blob());
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
