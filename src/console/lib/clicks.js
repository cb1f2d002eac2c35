// Makes a double click count once. Its first half may put another control under the pointer, such as the next
// row's bin or a dialog's answer, so marking a button as busy is not enough.

/** A phone may not count taps, so two are taken for a double click if they are this close. */
const DOUBLE_TAP = { milliseconds: 400, pixels: 16 };

/** Controls within an element that has `data-repeats` take every click. */
export function ignoreSecondClicks() {
  const isTouch = matchMedia("(pointer: coarse)");
  let last = { timeStamp: -Infinity };
  const isSecondTap = ({ timeStamp, clientX, clientY }) =>
    timeStamp - last.timeStamp < DOUBLE_TAP.milliseconds &&
    Math.hypot(clientX - last.clientX, clientY - last.clientY) < DOUBLE_TAP.pixels;
  const filter = (event) => {
    // A click by a key, a script or a screen reader has no count.
    if (event.detail === 0) return;
    const isSecond = event.detail > 1 || (isTouch.matches && isSecondTap(event));
    last = event;
    if (!isSecond || !event.target.closest("button, a") || event.target.closest("[data-repeats]")) return;
    event.preventDefault();
    event.stopImmediatePropagation();
  };
  addEventListener("click", filter, { capture: true });
}
