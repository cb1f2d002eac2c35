// Thumbnails that open in a lightbox.

import { box } from "./box.js";
import { h, icon, setChildren } from "./dom.js";
import { dialog } from "./notify.js";
import { urlOf } from "./root.js";

/** These pictures are only in the box's memory. A stored one goes with its row, when its list is fetched again. */
const IN_MEMORY = ["/api/screen/", "/api/incidents/"];

/** `text` is the picture's OCR text, which is still shown after the box has dropped the picture. */
export function thumbnail(path, caption, text) {
  const frame = h("span.frame");
  const showUnavailable = () => setChildren(frame, icon("hidden"), h("span.visually-hidden", "The picture is no longer kept."));
  const picture = () => h("img", { src: urlOf(path), alt: "", loading: "lazy", onerror: showUnavailable });
  const open = () => {
    const large = frame.querySelector("img") ? picture() : h("p.muted", "The picture is no longer kept.");
    dialog(caption, [large, text && h("p.screen-text", text)], [], "dialog.lightbox");
  };
  setChildren(frame, picture());
  const labels = [h("span.caption", caption), text && h("span.excerpt", text)];
  return h("button.thumbnail", { type: "button", onclick: open }, frame, labels);
}

box.on("erased forgotten", () => document.querySelector("dialog.lightbox")?.close());
box.on("erased", () => {
  const selector = IN_MEMORY.map((path) => `.thumbnail img[src^="${urlOf(path)}"]`).join();
  for (const picture of document.querySelectorAll(selector)) picture.dispatchEvent(new Event("error"));
});
