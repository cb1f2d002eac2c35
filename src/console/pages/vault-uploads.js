// Adds files to the vault. That goes on while the user is on another page, and a failure waits for them.

import { ApiError, postStream, toSentence, withQuery } from "../lib/api.js";
import { badge } from "../lib/controls.js";
import { h, setChildren } from "../lib/dom.js";
import { toast } from "../lib/notify.js";
import { guardTabDuring } from "../lib/work.js";

/** The size is checked here, because a browser shows a rejection during an upload only as a broken connection. */
const MAX_FILE_BYTES = 100 * 2 ** 20;

export const uploadList = h("ul.list", { "aria-live": "polite", hidden: true });

export function addFiles(files) {
  return guardTabDuring(uploadAll([...files]));
}

/** Uploads the files in turn. Each has a progress row, which stays only for an error or a duplicate. */
async function uploadAll(files) {
  const rows = files.map(({ name }) => uploadRow(name, "Waiting", "queued"));
  uploadList.querySelectorAll("[data-finished]").forEach((row) => row.remove());
  uploadList.append(...rows);
  uploadList.hidden = !uploadList.children.length;
  for (const [index, file] of files.entries()) {
    const show = (...details) => setChildren(rows[index], [...uploadRow(file.name, ...details).children]);
    try {
      const { duplicate, name } = await uploadFile(file, (progressText) => show(progressText, "running", "Adding"));
      if (duplicate) show(`It is in the vault as ${name}.`, "idle", "Already there");
      else rows[index].remove();
    } catch ({ message }) {
      show(message, "failed");
      if (!uploadList.isConnected) toast(`${file.name} was not added to the vault. ${message}`, "failed");
    }
    rows[index].dataset.finished = "";
    uploadList.hidden = !uploadList.children.length;
  }
}

async function uploadFile(file, onProgress) {
  if (file.size > MAX_FILE_BYTES) throw new Error("It is larger than 100 MiB, which is the limit.");
  onProgress("Sending");
  for await (const line of postStream(withQuery("/api/vault", { name: file.name, stream: true }), file)) {
    if (line.type === "done") return line;
    if (line.type === "error") throw new ApiError(400, line.error);
    onProgress(toSentence(line.message.split(": ").pop()));
  }
  throw new Error("The box stopped before it was stored. Add it again.");
}

function uploadRow(name, progressText, state, label) {
  return h("li", h("div", h("p", name), h("p.muted", progressText)), badge(state, label));
}
