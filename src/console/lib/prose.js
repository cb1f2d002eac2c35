// The little Markdown that models write anyway: bold and code. There are no links and no pictures,
// since a screen can put words into a model's mouth.

import { h } from "./dom.js";

const MARKED = /(```[^\n]*\n[^]*?```|`[^`\n]+`|\*\*[^*\n]+\*\*)/;

export function prose(text) {
  return text.split(MARKED).map((piece, index) => {
    if (index % 2 === 0) return piece;
    if (piece.startsWith("```")) return h("code.block", piece.slice(piece.indexOf("\n") + 1, -3));
    return piece.startsWith("`") ? h("code", piece.slice(1, -1)) : h("strong", piece.slice(2, -2));
  });
}
