// The moments of the held minute: what each showed, and the way to it.

import { button } from "../lib/controls.js";
import { assign, fill, h, icon, onChange } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { shownFor } from "./scrubber.js";

export function moments(player) {
  const element = h("section.moments", { "aria-label": "Moments" });
  const hint = h("p");
  const review = button("Go to the latest", () => player.jump(-1), { symbol: "earlier" });
  const summary = h("div.summary", hint, review);
  let cards = [];

  const list = onChange((marks) => {
    const focused = element.contains(document.activeElement);
    cards = marks.map((mark) => ({ mark, card: card(mark, player) }));
    fill(element, cards.length ? h("ul", cards.map(({ card }) => h("li", card))) : summary);
    if (focused) queueMicrotask(() => (element.querySelector("[aria-current]") ?? element.querySelector("button")).focus());
  });

  player.addEventListener("change", () => {
    const { reel, chart, frame, isReading } = player;
    fill(hint, describe(chart));
    review.hidden = !chart.marks.length;
    list(reel ? chart.marks.map((mark) => ({ ...mark, isReading })) : []);
    const [shown] = reel?.marksAt(frame) ?? [];
    for (const { mark, card } of cards) {
      const isCurrent = mark.ago === shown?.ago && mark.region === shown.region;
      if (isCurrent && !card.ariaCurrent) element.scrollTo({ left: card.offsetLeft - element.clientWidth / 3 });
      assign(card, { "aria-current": isCurrent && "true" });
    }
  });
  return element;
}

function describe({ seconds, marks }) {
  if (!seconds) return "Whatever appears on the screen, even for one frame, will be marked here.";
  if (!marks.length) return "Nothing has come or gone. Drag the slider to look back anyway.";
  return [h("strong", count(marks.length, "moment")), " came or went. Drag the slider to a mark, or step to it."];
}

function card(mark, player) {
  const { ago, clearest, text, image_url: src, isReading } = mark;
  const frame = h("span.frame");
  const absent = () => (isReading ? h("span.spinner") : icon("picture"));
  fill(frame, src ? h("img", { src, alt: "", onerror: () => fill(frame, absent()) }) : absent());
  return h(
    "button.thumbnail",
    { type: "button", onclick: () => player.seek(clearest) },
    frame,
    h("span.caption", `${ago.toFixed(1)} s back · ${shownFor(mark)}`),
    h("span.excerpt", text || (isReading ? "Reading…" : "No text")),
  );
}
