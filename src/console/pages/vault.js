// The Vault page: the user's documents, which the box can search and cite.

import { api, download, withQuery } from "../lib/api.js";
import { box } from "../lib/box.js";
import { button, deleteButton, form, ownerOnly } from "../lib/controls.js";
import { h, highlight, setChildren } from "../lib/dom.js";
import { formatBytes, formatTime, pluralize } from "../lib/format.js";
import { thumbnail } from "../lib/pictures.js";
import { asyncView, emptyState, liveView, longList, page, pagedList } from "../lib/states.js";
import { addFiles, uploadList } from "./vault-uploads.js";

export function vaultPage(signal) {
  const results = h("div");
  const queryInput = h("input", {
    name: "query",
    type: "search",
    placeholder: "When is the rent due?",
    "aria-label": "Search the documents",
  });
  const search = ({ query }) => {
    const find = (after) => api.get(withQuery("/api/vault/search", { query, after }), signal);
    setChildren(results, query.trim() && asyncView(find, (found) => resultList(found, query, find)).element);
  };
  const searchForm = form("form.line", search, queryInput, h("button.primary", "Search"));
  const documents = liveView("vault", signal, () => api.get("/api/vault", signal), (reply) => {
    searchForm.hidden = !reply.documents.length;
    search({ query: queryInput.value });
    return documentList(reply, documents.reload);
  });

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
    uploadList,
    searchForm,
    results,
    documents.element,
  );
  if (box.isOwner) acceptDrops(signal);
  return element;
}

function acceptDrops(signal) {
  const onFileDrag = (handler) => (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    handler?.(event.dataTransfer.files);
  };
  addEventListener("dragover", onFileDrag(), { signal });
  addEventListener("drop", onFileDrag(addFiles), { signal });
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
  return [longList(documents, (it) => item(it, reload)), h("p.row.muted", summary)];
}

function item({ id, name, pages, bytes, added_at }, reload) {
  const url = `/api/vault/${id}`;
  const details = [pluralize(pages, "page"), formatBytes(bytes), formatTime(added_at)].join(" · ");
  const save = button(`Download ${name}`, () => download(`${url}/file`, name), { kind: "quiet.square", symbol: "download" });
  return h("li", h("div", h("p", name), h("p.muted", details)), save, ownerOnly(() => deleteButton(name, url, reload)));
}

function resultList(found, query, find) {
  if (!found.matches.length) return emptyState("search", "Nothing was found", "Try other words.");
  const resultItem = ({ text, document, page: number, image_url }) => {
    const passage = h("div", h("p", highlight(text, query)), h("p.muted", `${document}, page ${number}`));
    return h("li", passage, image_url && thumbnail(image_url, `Page ${number}`));
  };
  return pagedList(found, find, resultItem);
}
