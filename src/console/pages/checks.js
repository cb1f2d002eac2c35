// What the doctor has found.

import { sentence } from "../lib/api.js";
import { h, icon } from "../lib/dom.js";
import { words } from "../lib/format.js";
import { prose } from "../lib/prose.js";

const ORDER = ["failed", "warning", "ok"];
const NAMES = { ocr: "OCR", stt: "Speech to text", tts: "Text to speech", "espeak-ng": "espeak-ng" };

export function partName(part) {
  return NAMES[part] ?? words(part);
}

/** The worst first. */
export function checkList(checks) {
  const sorted = checks.toSorted((a, b) => ORDER.indexOf(a.verdict) - ORDER.indexOf(b.verdict));
  return h("ul.checks", sorted.map(({ part, verdict, finding, cure }) => {
    const said = h("div", h("strong", partName(part)), " ", sentence(finding), cure && h("p.muted", prose(cure)));
    return h(`li.${verdict}`, icon(verdict), h("span.unseen", `${words(verdict)}: `), said);
  }));
}
