// The screen reader's switch, and the live regions that give its words to the viewer's own screen reader.

import { api } from "../lib/api.js";
import { box } from "../lib/box.js";
import { button } from "../lib/controls.js";
import { h, setAttributes, setChildren } from "../lib/dom.js";

const MAX_LINES = 8;

export function readerControls() {
  let isOn = false;
  const toggle = button("Screen reader", () => api.post("/api/reader", { enabled: !isOn }).then(show), { kind: "quiet", symbol: "speaker" });
  const show = ({ enabled }) => {
    isOn = enabled;
    setAttributes(toggle, { "aria-pressed": String(enabled) });
  };
  const refresh = () => api.get("/api/reader").then(show, () => {});
  box.on("reader", show);
  box.on("resync", refresh);
  refresh();

  const urgent = h("div.visually-hidden", { "aria-live": "assertive" });
  const polite = h("div.visually-hidden", { "aria-live": "polite" });
  box.on("announcement", ({ text, interrupts }) => {
    // A new element is announced even if its words are those of the last one.
    if (interrupts) setChildren(urgent, h("p", text));
    setChildren(polite, !interrupts && [...[...polite.children].slice(1 - MAX_LINES), h("p", text)]);
  });
  return { toggle, regions: [urgent, polite] };
}
