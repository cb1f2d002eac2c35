// The Vault page: the user's documents, which the box can search and cite.

import { api, ApiError, download, postStream, toSentence, withQuery } from "../lib/api.js";
import { box } from "../lib/box.js";
import { badge, button, deleteButton, form, ownerOnly } from "../lib/controls.js";
import { h, highlight, setChildren } from "../lib/dom.js";
import { formatBytes, formatTime, pluralize } from "../lib/format.js";
import { thumbnail } from "../lib/pictures.js";
import { asyncView, emptyState, page } from "../lib/states.js";

const MAX_SHOWN = 200;
/** The size is checked here, because a browser shows a rejection during an upload only as a broken connection. */
const MAX_FILE_BYTES = 100 * 2 ** 20;

export function vaultPage(signal) {
  const uploads = h("ul.list", { "aria-live": "polite", hidden: true });
  const results = h("div");
  const queryInput = h("input", {
    name: "query",
    type: "search",
    placeholder: "When is the rent due?",
    "aria-label": "Search the documents",
  });
  const search = ({ query }) => {
    const find = () => api.get(withQuery("/api/vault/search", { query }), signal);
    setChildren(results, query.trim() && asyncView(find, ({ matches }) => resultList(matches, query)).element);
  };
  const searchForm = form("form.line", search, queryInput, h("button.primary", "Search"));
  const documents = asyncView(() => api.get("/api/vault", signal), (reply) => {
    searchForm.hidden = !reply.documents.length;
    search({ query: queryInput.value });
    return documentList(reply, documents.reload);
  });
  box.on("vault resync", documents.reload, signal);

  const addFiles = (files) => uploadAll([...files], uploads).then(documents.reload);
  const picker = h("input", { type: "file", multiple: true, hidden: true });
  picker.onchange = () => {
    addFiles(picker.files);
    picker.value = "";
  };
  const addButton = ownerOnly(() => [button("Add documents", () => picker.click(), { symbol: "upload" }), picker]);
  const element = page(
    "Vault",
    "Documents that the box can search and cite.",
    addButton,
    uploads,
    searchForm,
    results,
    documents.element,
  );
  if (box.isOwner) acceptDrops(addFiles, signal);
  return element;
}

function acceptDrops(addFiles, signal) {
  const onFileDrag = (handler) => (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    handler?.(event.dataTransfer.files);
  };
  addEventListener("dragover", onFileDrag(), { signal });
  addEventListener("drop", onFileDrag(addFiles), { signal });
}

/** Uploads the files in turn. Each has a progress row, which stays only for an error or a duplicate. */
async function uploadAll(files, uploads) {
  const rows = files.map(({ name }) => uploadRow(name, "Waiting", "queued"));
  uploads.querySelectorAll("[data-finished]").forEach((row) => row.remove());
  uploads.append(...rows);
  uploads.hidden = !rows.length;
  for (const [index, file] of files.entries()) {
    const show = (...details) => setChildren(rows[index], [...uploadRow(file.name, ...details).children]);
    try {
      const { duplicate, name } = await uploadFile(file, (progressText) => show(progressText, "running", "Adding"));
      if (duplicate) show(`It is in the vault as ${name}.`, "idle", "Already there");
      else rows[index].remove();
    } catch ({ message }) {
      show(message, "failed");
    }
    rows[index].dataset.finished = "";
    uploads.hidden = !uploads.children.length;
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

function documentList({ documents, totals }, reload) {
  if (!documents.length) {
    return emptyState(
      "vault",
      "No documents",
      "Add or drop PDF, Word, HTML, Markdown or text files, or pictures. They are stored on the box, unencrypted.",
    );
  }
  const summary = `${pluralize(totals.documents, "document")}, ${pluralize(totals.pages, "page")}, ${formatBytes(totals.bytes)}`;
  const more = documents.length > MAX_SHOWN ? `. These are the newest ${MAX_SHOWN}; search to find others.` : "";
  return [h("ul.list", documents.slice(0, MAX_SHOWN).map((it) => item(it, reload))), h("p.row.muted", summary + more)];
}

function item({ id, name, pages, bytes, added_at }, reload) {
  const url = `/api/vault/${id}`;
  const details = [pluralize(pages, "page"), formatBytes(bytes), formatTime(added_at)].join(" · ");
  const save = button(`Download ${name}`, () => download(`${url}/file`, name), { kind: "quiet.square", symbol: "download" });
  return h("li", h("div", h("p", name), h("p.muted", details)), save, ownerOnly(() => deleteButton(name, url, reload)));
}

function resultList(matches, query) {
  if (!matches.length) return emptyState("search", "Nothing was found", "Try other words.");
  const resultItem = ({ text, document, page: number, image_url }) => {
    const passage = h("div", h("p", highlight(text, query)), h("p.muted", `${document}, page ${number}`));
    return h("li", passage, image_url && thumbnail(image_url, `Page ${number}`));
  };
  return [h("p.visually-hidden", { role: "status" }, pluralize(matches.length, "result")), h("ul.list", matches.map(resultItem))];
}
