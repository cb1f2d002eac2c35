// The Vault page: the user's documents, which the box can search and cite.

import { ApiError, api, download, lines, route, sentence } from "../lib/api.js";
import { box } from "../lib/box.js";
import { badge, button, deleting, form, forOwner } from "../lib/controls.js";
import { fill, h, marked } from "../lib/dom.js";
import { bytes, count, when } from "../lib/format.js";
import { thumbnail } from "../lib/pictures.js";
import { empty, loaded, page } from "../lib/states.js";

const MOST_SHOWN = 200;
/** The box would refuse more while it is being sent, and a browser then shows only a broken connection. */
const MOST_BYTES = 100 * 2 ** 20;

export function vaultPage(signal) {
  const [arrivals, results] = [h("ul.list", { "aria-live": "polite", hidden: true }), h("div")];
  const words = h("input", { name: "query", type: "search", placeholder: "When is the rent due?", "aria-label": "Search the documents" });
  const search = ({ query }) => {
    const find = () => api.get(route("/api/vault/search", { query }), signal);
    fill(results, query.trim() && loaded(find, ({ matches }) => found(matches, query)).element);
  };
  const searching = form("form.line", search, words, h("button.primary", "Search"));
  const documents = loaded(() => api.get("/api/vault", signal), (reply) => {
    searching.hidden = !reply.documents.length;
    search({ query: words.value });
    return list(reply, documents.reload);
  });
  box.on("vault resync", documents.reload, signal);

  const take = (files) => addAll([...files], arrivals).then(documents.reload);
  const picker = h("input", { type: "file", multiple: true, hidden: true });
  picker.onchange = () => {
    take(picker.files);
    picker.value = "";
  };
  const adding = forOwner(() => [button("Add documents", () => picker.click(), { symbol: "upload" }), picker]);
  const element = page("Vault", "Documents that the box can search and cite.", adding, arrivals, searching, results, documents.element);
  if (box.isOwner) acceptDrops(take, signal);
  return element;
}

function acceptDrops(take, signal) {
  const forFiles = (then) => (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    then?.(event.dataTransfer.files);
  };
  addEventListener("dragover", forFiles(), { signal });
  addEventListener("drop", forFiles(take), { signal });
}

/** One after another. Each has a row, which stays only if there is something to say. */
async function addAll(files, arrivals) {
  const rows = files.map(({ name }) => arrival(name, "Waiting", "queued"));
  arrivals.querySelectorAll("[data-over]").forEach((row) => row.remove());
  arrivals.append(...rows);
  arrivals.hidden = !rows.length;
  for (const [index, file] of files.entries()) {
    const show = (...facts) => fill(rows[index], [...arrival(file.name, ...facts).children]);
    try {
      const { duplicate, name } = await add(file, (doing) => show(doing, "running", "Adding"));
      if (duplicate) show(`It is in the vault as ${name}.`, "idle", "Already there");
      else rows[index].remove();
    } catch ({ message }) {
      show(message, "failed");
    }
    rows[index].dataset.over = "";
    arrivals.hidden = !arrivals.children.length;
  }
}

async function add(file, report) {
  if (file.size > MOST_BYTES) throw new Error("It is larger than 100 MiB, which is the limit.");
  report("Sending");
  for await (const line of lines(route("/api/vault", { name: file.name, stream: true }), file)) {
    if (line.type === "done") return line;
    if (line.type === "error") throw new ApiError(400, line.error);
    report(sentence(line.message.split(": ").pop()));
  }
  throw new Error("The box stopped before it was stored. Add it again.");
}

function arrival(name, doing, state, label) {
  return h("li", h("div", h("p", name), h("p.muted", doing)), badge(state, label));
}

function list({ documents, totals }, reload) {
  if (!documents.length) {
    return empty("vault", "No documents", "Add or drop PDF, Word, HTML, Markdown or text files, or pictures. They are stored on the box, unencrypted.");
  }
  const summary = `${count(totals.documents, "document")}, ${count(totals.pages, "page")}, ${bytes(totals.bytes)}`;
  const more = documents.length > MOST_SHOWN ? `. These are the newest ${MOST_SHOWN}; search to find others.` : "";
  return [h("ul.list", documents.slice(0, MOST_SHOWN).map((it) => item(it, reload))), h("p.row.muted", summary + more)];
}

function item({ id, name, pages, bytes: size, added_at }, reload) {
  const url = `/api/vault/${id}`;
  const facts = [count(pages, "page"), bytes(size), when(added_at)].join(" · ");
  const save = button(`Download ${name}`, () => download(`${url}/file`, name), { kind: "quiet.square", symbol: "download" });
  return h("li", h("div", h("p", name), h("p.muted", facts)), save, forOwner(() => deleting(name, url, reload)));
}

function found(matches, query) {
  if (!matches.length) return empty("search", "Nothing was found", "Try other words.");
  const cited = ({ text, document, page: number, image_url }) => {
    const passage = h("div", h("p", marked(text, query)), h("p.muted", `${document}, page ${number}`));
    return h("li", passage, image_url && thumbnail(image_url, `Page ${number}`));
  };
  return [h("p.unseen", { role: "status" }, count(matches.length, "result")), h("ul.list", matches.map(cited))];
}
