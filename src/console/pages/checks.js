// Lists the results of the doctor's checks.

import { toSentence } from "../lib/api.js";
import { h, icon } from "../lib/dom.js";
import { humanize } from "../lib/format.js";
import { renderInline } from "../lib/markdown.js";

const VERDICT_ORDER = ["failed", "warning", "ok"];
const PART_NAMES = { ocr: "OCR", stt: "Speech to text", tts: "Text to speech", "espeak-ng": "espeak-ng" };

export function partName(part) {
  return PART_NAMES[part] ?? humanize(part);
}

/** Lists the checks, with failures first. */
export function checkList(checks) {
  const sorted = checks.toSorted((a, b) => VERDICT_ORDER.indexOf(a.verdict) - VERDICT_ORDER.indexOf(b.verdict));
  return h("ul.checks", sorted.map(({ part, verdict, finding, cure: fix }) => {
    const description = h("div", h("strong", partName(part)), " ", renderInline(toSentence(finding)), fix && h("p.muted", renderInline(fix)));
    return h(`li.${verdict}`, icon(verdict), h("span.visually-hidden", `${humanize(verdict)}: `), description);
  }));
}
