// Renders the Markdown that models write unasked. A link stays text and an image is not loaded, because text on
// the screen can inject them into a model's answer.

import { h } from "./dom.js";

/** Each kind of span has its pattern, and builds its element from the pattern's groups. */
const SPANS = [
  [/`([^`\n]+)`/, (code) => h("code", code)],
  [/\*\*(?=\S)(.+?)\*\*(?!\*)/, (text) => h("strong", renderInline(text))],
  [/(?<![\w*])\*(?=\p{L})([^*\n]+)(?<=[^\s/])\*(?![\w*])/u, (text) => h("em", renderInline(text))],
  [/!?\[([^[\]\n]+)\]\(([^\s()]+)\)/, (text, url) => (text === url ? url : `${text} (${url})`)],
];
const ITEM = /^( *)(?:[-*+]|(\d{1,9})[.)]) +(.*)/;
/** The same for blocks, each of which begins a line. A lone `#` within a text is more often a shell's prompt. */
const BLOCKS = [
  [/^ *```.*\n([^]*?)(?:^ *``` *$|(?![^]))/m, (code) => h("code.block", code.trimEnd())],
  [/^(?:#{2,6}|(?<![^])#) +(.+)/m, (text) => h("p", h("strong", renderInline(text)))],
  [/^(\|.*)\n\|[-:| ]*-[-:| ]*$((?:\n\|.*)*)/m, table],
  [/^((?: *(?:[-*+]|\d{1,9}[.)]) +.*\n?)+)/m, list],
  [/^((?:> .*\n?)+)/m, (text) => h("blockquote", renderInline(text.replace(/^> /gm, "").trim()))],
  [/^(?:---+|\*\*\*+) *$/m, () => h("hr")],
];

/** Renders code, emphasis and links, as they occur in the box's own messages too. */
export function renderInline(text) {
  return render(text, SPANS, (plain) => plain);
}

export function renderMarkdown(text) {
  return render(text, BLOCKS, (plain) => plain.trim() && h("p", renderInline(plain.replace(/^\n+|\s+$/g, ""))));
}

export function toPlainText(text) {
  const textOf = (block) => [...(block.matches("ul, table") ? block.querySelectorAll("li, th, td") : [block])];
  return [...h("div", renderMarkdown(text)).children].flatMap(textOf).map((it) => it.textContent).join(" ");
}

/** Builds whichever of `kinds` comes first, again and again, and passes what lies between to `renderPlain`. */
function render(text, kinds, renderPlain) {
  const parts = [];
  for (let rest = text; rest; ) {
    const found = kinds.map(([pattern, build]) => [pattern.exec(rest), build]).filter(([match]) => match);
    if (!found.length) return [...parts, renderPlain(rest)];
    const [match, build] = found.reduce((first, next) => (next[0].index < first[0].index ? next : first));
    parts.push(renderPlain(rest.slice(0, match.index)), build(...match.slice(1)));
    rest = rest.slice(match.index + match[0].length);
  }
  return parts;
}

/** An item keeps its own number, since a list that is quoted from the screen need not count from 1. */
function list(lines) {
  return h("ul", lines.trimEnd().split("\n").map((line) => {
    const [, indent, number, text = line] = line.match(ITEM) ?? [];
    return h(indent ? "li.nested" : "li", { value: number }, renderInline(text));
  }));
}

function table(head, body) {
  const cells = (line) => line.trim().replace(/^\||\|$/g, "").split("|");
  const row = (tag, line) => h("tr", cells(line).map((cell) => h(tag, renderInline(cell.trim()))));
  return h("table", row("th", head), body.split("\n").slice(1).map((line) => row("td", line)));
}
