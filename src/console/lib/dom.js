// Building elements. A string always becomes a text node, so nothing that a screen, a model or a
// user wrote can turn into markup.

const SVG = "http://www.w3.org/2000/svg";
let serial = 0;

/** `h("a.quiet", { href, onclick }, "text", child)`. Attributes are optional, and null or false is left out. */
export function h(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  if (rest[0]?.constructor === Object) assign(element, rest.shift());
  return fill(element, rest);
}

export function svg(tag, attributes, ...children) {
  return fill(assign(document.createElementNS(SVG, tag), attributes), children);
}

export function icon(name) {
  return svg("svg", { class: "icon", "aria-hidden": "true" }, svg("use", { href: `/console/icons.svg#${name}` }));
}

export function assign(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value === false || value == null) element.removeAttribute(name);
    else element.setAttribute(name, value === true ? "" : value);
  }
  return element;
}

/** Replaces the children. Lists are flattened, and what is absent is left out. */
export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

/** The text, with each word that begins like one of the query's marked. */
export function marked(text, query) {
  const wanted = query.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [];
  const isWanted = (piece) => wanted.some((word) => piece.toLowerCase().startsWith(word));
  return text.split(/([\p{L}\p{N}]+)/u).map((piece) => (isWanted(piece) ? h("mark", piece) : piece));
}

/** Places an element along its parent, by shares of the parent's width. */
export function spanning(element, start, length) {
  element.style.left = `${100 * start}%`;
  element.style.width = `${100 * length}%`;
  return element;
}

export function uniqueId() {
  return `id-${++serial}`;
}

/** Calls `render` only when `value` has changed, so that focus and typing survive an update. */
export function onChange(render) {
  let last;
  return (value) => {
    const now = JSON.stringify(value);
    if (now !== last) render(value);
    last = now;
  };
}
