// Thumbnails that open in a lightbox.

import { box } from "./box.js";
import { h, icon, setChildren } from "./dom.js";
import { dialog } from "./notify.js";

/** `text` is the picture's OCR text, which is still shown after the box has dropped the picture. */
export function thumbnail(url, caption, text) {
  const frame = h("span.frame");
  const showUnavailable = () => setChildren(frame, icon("hidden"), h("span.visually-hidden", "The picture is no longer kept."));
  const picture = () => h("img", { src: url, alt: "", loading: "lazy", onerror: showUnavailable });
  const open = () => {
    const large = frame.querySelector("img") ? picture() : h("p.muted", "The picture is no longer kept.");
    dialog(caption, [large, text && h("p.screen-text", text)], [], "dialog.lightbox");
  };
  setChildren(frame, picture());
  const labels = [h("span.caption", caption), text && h("span.excerpt", text)];
  return h("button.thumbnail", { type: "button", onclick: open }, frame, labels);
}

// A pause makes the box drop its pictures, so the page drops its copies too.
box.on("privacy", ({ paused }) => {
  if (!paused) return;
  document.querySelector("dialog.lightbox")?.close();
  for (const picture of document.querySelectorAll('.thumbnail img:is([src^="/api/screen/"], [src^="/api/incidents/"])')) {
    picture.dispatchEvent(new Event("error"));
  }
});
