// The list of moments in a scrub session. Each card shows a moment's text and seeks to it.

import { button } from "../lib/controls.js";
import { h, icon, onChange, setAttributes, setChildren } from "../lib/dom.js";
import { pluralize } from "../lib/format.js";
import { urlOf } from "../lib/root.js";
import { formatShownTime } from "./scrubber.js";

export function momentList(player) {
  const element = h("section.moments", { "aria-label": "Moments" });
  const hint = h("p");
  const latestButton = button("Go to the latest", () => player.jump(-1), { symbol: "earlier" });
  const summary = h("div.summary", hint, latestButton);
  let cards = [];

  const renderCards = onChange((marks) => {
    const hadFocus = element.contains(document.activeElement);
    cards = marks.map((mark) => ({ mark, card: card(mark, player) }));
    setChildren(element, cards.length ? h("ul", cards.map(({ card }) => h("li", card))) : summary);
    if (hadFocus) queueMicrotask(() => (element.querySelector("[aria-current]") ?? element.querySelector("button")).focus());
  });

  player.addEventListener("change", () => {
    const { session, momentMap, frame, isReading } = player;
    setChildren(hint, describe(momentMap));
    latestButton.hidden = !momentMap.marks.length;
    renderCards(session ? momentMap.marks.map((mark) => ({ ...mark, isReading })) : []);
    const [currentMark] = session?.marksAt(frame) ?? [];
    for (const { mark, card } of cards) {
      const isCurrent = mark.ago === currentMark?.ago && mark.region === currentMark.region;
      if (isCurrent && !card.ariaCurrent) element.scrollTo({ left: card.offsetLeft - element.clientWidth / 3 });
      setAttributes(card, { "aria-current": isCurrent && "true" });
    }
  });
  return element;
}

function describe({ seconds, marks }) {
  if (!seconds) return "Whatever appears on the screen, even for one frame, will be marked here.";
  if (!marks.length) return "Nothing has come or gone. Drag the slider to look back anyway.";
  return [h("strong", pluralize(marks.length, "moment")), " came or went. Drag the slider to a mark, or step to it."];
}

function card(mark, player) {
  const { ago, clearest, text, image_url: src, isReading } = mark;
  const frame = h("span.frame");
  const placeholder = () => (isReading ? h("span.spinner") : icon("picture"));
  setChildren(frame, src ? h("img", { loading: "lazy", src: urlOf(src), alt: "", onerror: () => setChildren(frame, placeholder()) }) : placeholder());
  return h(
    "button.thumbnail",
    { type: "button", onclick: () => player.seek(clearest) },
    frame,
    h("span.caption", `${ago.toFixed(1)} s back · ${formatShownTime(mark)}`),
    h("span.excerpt", text || (isReading ? "Reading…" : "No text")),
  );
}
