// The text of the last minute, beside the picture. It follows the live view, or marks what the chosen frame shows.

import { api, withQuery } from "../lib/api.js";
import { box } from "../lib/box.js";
import { h, highlight, keyedChildren, onChange, setAttributes, setChildren } from "../lib/dom.js";
import { formatDuration, matcher, pluralize } from "../lib/format.js";
import { toPlainText } from "../lib/markdown.js";
import { poll } from "../lib/time.js";

const POLL_INTERVAL = 1500;
/** More elements make the page slow. A search still covers every line. */
const MAX_SHOWN_LINES = 2000;
/** The API rounds times to the millisecond. */
const ROUNDING_TOLERANCE = 0.004;
const NO_TEXT = { lines: [], unread: [] };

export function scrollback(player, pageSignal) {
  const search = h("input", { type: "search", placeholder: "Find in the text", "aria-label": "Find in the text" });
  const list = h("div.lines.screen-text", { role: "group", "aria-label": "Lines", tabindex: 0 });
  const count = h("p.muted", { role: "status" });
  const remark = h("p.muted");
  let text = NO_TEXT;
  let source = null;
  let loading = new AbortController();

  const showCount = onChange((message) => setChildren(count, message));
  const showLines = keyedChildren(list, ([, text, query]) => h("div", query ? highlight(text, query) : text));

  function render() {
    const query = search.value.trim();
    const isMatch = matcher(query);
    const found = text.lines.filter((line) => isMatch(line.text));
    const isShowing = showingTest(player, text);
    const anchor = player.session ? found.findLastIndex(isShowing) : -1;
    const end = anchor < 0 ? found.length : Math.max(MAX_SHOWN_LINES, anchor + MAX_SHOWN_LINES / 2);
    const shown = found.slice(Math.max(0, end - MAX_SHOWN_LINES), end);
    const wasAtEnd = list.scrollHeight - list.scrollTop - list.clientHeight < 20;

    const elements = showLines(shown.map((line) => [line.id, line.text, query]));
    shown.forEach((line, at) => setAttributes(elements[at], { "aria-current": isShowing(line) && "true" }));

    if (player.session) revealLast(list, list.querySelectorAll("[aria-current]"));
    else if (wasAtEnd && !hasSelection(list)) list.scrollTop = list.scrollHeight;
    showCount(query && `${pluralize(found.length, "line")} found`);
    setChildren(remark, describe(text, found.length - shown.length));
  }

  async function load(signal) {
    // Without the stream, each request would read the whole ring again.
    const isTooCostly = !player.session && box.status?.eyes.state === "off";
    const url = withQuery("/api/screen/text", { screen: player.screen });
    const loaded = isTooCostly
      ? { ...NO_TEXT, message: "Hold the picture to read its text." }
      : await api.get(url, signal).catch(describeFailure);
    if (signal.aborted) return;
    text = loaded;
    render();
  }

  function describeFailure(error) {
    box.afterOutage(error, () => player.session && restart());
    return { ...NO_TEXT, message: toPlainText(error.message) };
  }

  /** The text of a pinned minute is fetched once, because the ring moves on. */
  function restart() {
    loading.abort();
    loading = new AbortController();
    const { signal } = loading;
    if (player.session) load(signal);
    else poll(POLL_INTERVAL, signal, () => load(signal));
  }

  function clear() {
    text = NO_TEXT;
    render();
    restart();
  }

  player.addEventListener("change", () => {
    const { screen, session } = player;
    const earlier = source;
    source = { screen, session };
    if (screen !== earlier?.screen) return clear();
    if (session !== earlier.session) restart();
    if (session) render();
    else if (earlier.session) list.scrollTop = list.scrollHeight;
  });
  search.oninput = render;
  box.on("erased", clear, pageSignal);
  pageSignal.addEventListener("abort", () => loading.abort());
  return h("section.scrollback", { "aria-label": "Text" }, search, count, list, remark);
}

function showingTest({ session, ago }, text) {
  if (!session) return (line) => line.still_showing;
  const frameAgo = ago + text.end - session.momentMap.end;
  return (line) => {
    const since = line.ago - frameAgo + ROUNDING_TOLERANCE;
    return since >= 0 && since < line.duration;
  };
}

/** Scrolls only the list. `scrollIntoView` would move the page too, and the slider from under the pointer. */
function revealLast(list, lines) {
  const last = lines[lines.length - 1];
  if (!last || hasSelection(list)) return;
  const bottom = last.offsetTop + last.offsetHeight;
  const isVisible = last.offsetTop >= list.scrollTop && bottom <= list.scrollTop + list.clientHeight;
  if (!isVisible) list.scrollTop = bottom - list.clientHeight;
}

function hasSelection(element) {
  const selection = getSelection();
  return !selection.isCollapsed && element.contains(selection.anchorNode);
}

function describe({ lines, unread, withheld = [], message }, hidden) {
  const seconds = unread.reduce((sum, { duration }) => sum + duration, 0);
  const remarks = [
    message ?? (!lines.length && "No text has been shown."),
    hidden > 0 && `A search also covers ${pluralize(hidden, "more line")}.`,
    seconds > 0 && `${formatDuration(seconds)} of it has not been read.`,
    withheld.length > 0 && "Private screens are left out.",
  ];
  return remarks.filter(Boolean).join(" ");
}
