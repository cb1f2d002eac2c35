// Helpers that build elements. A string always becomes a text node, so nothing that a screen, a model or a
// user wrote can turn into markup.

const SVG_NAMESPACE = "http://www.w3.org/2000/svg";
let lastId = 0;

/**
 * Builds an element, as in `h("a.quiet", { href, onclick }, "text", child)`. The attributes are optional, and
 * null or false values are skipped.
 */
export function h(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  if (rest[0]?.constructor === Object) setAttributes(element, rest.shift());
  return setChildren(element, rest);
}

export function svg(tag, attributes, ...children) {
  return setChildren(setAttributes(document.createElementNS(SVG_NAMESPACE, tag), attributes), children);
}

export function icon(name) {
  return svg("svg", { class: "icon", "aria-hidden": "true" }, svg("use", { href: `/console/icons.svg#${name}` }));
}

export function setAttributes(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value === false || value == null) element.removeAttribute(name);
    else element.setAttribute(name, value === true ? "" : value);
  }
  return element;
}

/** Replaces the children. Arrays are flattened, and falsy values other than 0 are skipped. */
export function setChildren(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

/** Wraps in `<mark>` each word of the text that starts with a word of the query. */
export function highlight(text, query) {
  const terms = query.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [];
  const isMatch = (piece) => terms.some((word) => piece.toLowerCase().startsWith(word));
  return text.split(/([\p{L}\p{N}]+)/u).map((piece) => (isMatch(piece) ? h("mark", piece) : piece));
}

/** Positions an element in its parent. `start` and `length` are fractions of the parent's width. */
export function placeSpan(element, start, length) {
  element.style.left = `${100 * start}%`;
  element.style.width = `${100 * length}%`;
  return element;
}

export function uniqueId() {
  return `id-${++lastId}`;
}

/** Calls `render` only when `value` has changed, so that focus and typing survive an update. */
export function onChange(render) {
  let last;
  return (value) => {
    const current = JSON.stringify(value);
    if (current !== last) render(value);
    last = current;
  };
}
