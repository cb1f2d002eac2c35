// Helpers that build elements. A string always becomes a text node, so nothing that a screen, a model or a
// user wrote can turn into markup.

import { fold } from "./format.js";
import { urlOf } from "./root.js";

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
  return svg("svg", { class: "icon", "aria-hidden": "true" }, svg("use", { href: urlOf(`/console/icons.svg#${name}`) }));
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
  const terms = fold(query).match(/[\p{L}\p{N}]+/gu) ?? [];
  const isMatch = (piece) => terms.some((word) => fold(piece).startsWith(word));
  return text.split(/([\p{L}\p{M}\p{N}]+)/u).map((piece) => (isMatch(piece) ? h("mark", piece) : piece));
}

/** Makes `elements` the children. One that stays is left alone, and so keeps its focus, selection and input. */
export function arrange(parent, elements) {
  const wanted = new Set(elements);
  for (const child of [...parent.children]) if (!wanted.has(child)) child.remove();
  let next = parent.firstChild;
  for (const element of elements) {
    if (element === next) next = next.nextSibling;
    else parent.insertBefore(element, next);
  }
}

/** Returns a function that shows a list of values in `parent`, and renders only those that are new. */
export function keyedChildren(parent, render) {
  let elements = new Map();
  return (values) => {
    const keyed = values.map((value) => [JSON.stringify(value), value]);
    elements = new Map(keyed.map(([key, value]) => [key, elements.get(key) ?? render(value)]));
    arrange(parent, [...elements.values()]);
    return keyed.map(([key]) => elements.get(key));
  };
}

/** Runs `change`. If that removes the focused control, its twin gets the focus, or else `container` does. */
export function keepingFocus(container, change) {
  const focused = document.activeElement;
  const hadFocus = container.contains(focused);
  change();
  if (!hadFocus || focused.isConnected) return;
  const nameOf = (control) => control.getAttribute("href") ?? control.ariaLabel ?? control.textContent;
  const twins = [...container.querySelectorAll(focused.tagName)].filter((it) => nameOf(it) === nameOf(focused));
  (twins.length === 1 ? twins[0] : container).focus({ preventScroll: true });
}

/** Nothing outside the element that fills the screen is shown, so `element` moves into that meanwhile. */
export function followFullScreen(element) {
  const place = document.createComment("");
  document.addEventListener("fullscreenchange", () => {
    if (!document.fullscreenElement) return place.replaceWith(element);
    if (!place.isConnected) element.before(place);
    document.fullscreenElement.prepend(element);
  });
  return element;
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
