// Renders the bold and code Markdown that models write unasked. Links and images are not rendered, because
// text on the screen can inject them into a model's answer.

import { h } from "./dom.js";

const MARKUP = /(```[^\n]*\n[^]*?```|`[^`\n]+`|\*\*[^*\n]+\*\*)/;

export function renderMarkdown(text) {
  return text.split(MARKUP).map((piece, index) => {
    if (index % 2 === 0) return piece;
    if (piece.startsWith("```")) return h("code.block", piece.slice(piece.indexOf("\n") + 1, -3));
    return piece.startsWith("`") ? h("code", piece.slice(1, -1)) : h("strong", piece.slice(2, -2));
  });
}
