// Small pictures that open into large ones.

import { box } from "./box.js";
import { fill, h, icon } from "./dom.js";
import { dialog } from "./notify.js";

/** `text` is what was read in the picture, which is still known once the box has let the picture go. */
export function thumbnail(url, caption, text) {
  const frame = h("span.frame");
  const forget = () => fill(frame, icon("hidden"), h("span.unseen", "The picture is no longer kept."));
  const picture = () => h("img", { src: url, alt: "", loading: "lazy", onerror: forget });
  const open = () => {
    const large = frame.querySelector("img") ? picture() : h("p.muted", "The picture is no longer kept.");
    dialog(caption, [large, text && h("p.screen-text", text)], [], "dialog.lightbox");
  };
  fill(frame, picture());
  const words = [h("span.caption", caption), text && h("span.excerpt", text)];
  return h("button.thumbnail", { type: "button", onclick: open }, frame, words);
}

// A pause has the box forget its pictures, so the page forgets its copies.
box.on("privacy", ({ paused }) => {
  if (!paused) return;
  document.querySelector("dialog.lightbox")?.close();
  for (const picture of document.querySelectorAll('.thumbnail img[src^="/api/screen/"]')) {
    picture.dispatchEvent(new Event("error"));
  }
});
