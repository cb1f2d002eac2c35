// Passes on what a mouse or a finger does over the picture.

/** Browsers scroll by about this much for one notch of a wheel, in pixels, lines and pages. */
const NOTCH_BY_DELTA_MODE = [100, 3, 1];
/** After this long, the first movement of a wheel is a notch, however small. */
const WHEEL_PAUSE = 150;
const LONG_PRESS = 500;
/** A finger that stays within this many pixels has not moved. */
const TOUCH_SLOP = 8;
const [NONE, LEFT, RIGHT] = [0, 1, 2];

const isInside = (place) => place && [place.x, place.y].every((part) => part >= 0 && part <= 1);

/** The mouse is absolute, and relative while `surface` has the pointer lock. `onPress` may veto a press. */
export function passPointer(surface, picture, hands, onPress) {
  const mouse = mouseHandlers(surface, picture, hands);
  const touch = touchHandlers(picture, hands);
  const handlersFor = ({ pointerType }) => (pointerType === "touch" ? touch : mouse);
  surface.onpointerdown = (event) => {
    // The focus stays with the keyboard.
    event.preventDefault();
    if (onPress()) handlersFor(event).down(event);
  };
  surface.onpointermove = (event) => handlersFor(event).move(event);
  surface.onpointerup = (event) => handlersFor(event).up(event);
  surface.onpointercancel = (event) => handlersFor(event).cancel(event);
  surface.onmousedown = surface.oncontextmenu = surface.onmouseup = (event) => event.preventDefault();
  surface.addEventListener("wheel", mouse.wheel, { passive: false });
}

function mouseHandlers(surface, picture, hands) {
  const isLocked = () => document.pointerLockElement === surface;
  let isPressed = false;
  let notches = 0;
  let scrolledAt = -Infinity;

  function move(event) {
    // A press that began elsewhere, or that was vetoed, is not the computer's.
    const buttons = isPressed ? event.buttons : NONE;
    const place = picture.locate(event);
    if (isLocked()) hands.moveBy({ right: Math.round(event.movementX), down: Math.round(event.movementY) }, buttons);
    else if (isInside(place) || (place && isPressed)) hands.moveTo(place, buttons);
    else if (isPressed) hands.releaseAll();
    isPressed = buttons !== NONE;
  }

  function down(event) {
    isPressed = isLocked() || isInside(picture.locate(event));
    // A drag goes on when it leaves the picture.
    if (!isLocked()) surface.setPointerCapture(event.pointerId);
    move(event);
  }

  function wheel(event) {
    event.preventDefault();
    const turned = -event.deltaY / NOTCH_BY_DELTA_MODE[event.deltaMode];
    const isFirst = event.timeStamp - scrolledAt > WHEEL_PAUSE;
    notches = isFirst ? Math.sign(turned) * Math.max(1, Math.round(Math.abs(turned))) : notches + turned;
    scrolledAt = event.timeStamp;
    const whole = Math.trunc(notches);
    notches -= whole;
    if (whole) hands.moveBy({ wheel: whole }, isLocked() ? event.buttons : NONE);
  }

  function cancel() {
    isPressed = false;
    hands.releaseAll();
  }

  return { down, move, up: move, cancel, wheel };
}

/** A tap clicks, a long press clicks the right button, and a swipe drags. Two fingers are left to zoom the page. */
function touchHandlers(picture, hands) {
  let touch = null;

  function click(place, button) {
    for (const buttons of [NONE, button, NONE]) hands.moveTo(place, buttons);
  }

  function finish() {
    clearTimeout(touch?.timer);
    if (touch?.isDragging) hands.moveTo(touch.place, NONE);
    touch = null;
  }

  function down(event) {
    finish();
    const place = picture.locate(event);
    if (!event.isPrimary || !isInside(place)) return;
    const timer = setTimeout(() => {
      finish();
      click(place, RIGHT);
    }, LONG_PRESS);
    touch = { start: event, place, timer, isDragging: false };
  }

  function move(event) {
    if (!touch) return;
    if (!touch.isDragging) {
      if (Math.hypot(event.clientX - touch.start.clientX, event.clientY - touch.start.clientY) < TOUCH_SLOP) return;
      clearTimeout(touch.timer);
      touch.isDragging = true;
      for (const buttons of [NONE, LEFT]) hands.moveTo(touch.place, buttons);
    }
    touch.place = picture.locate(event) ?? touch.place;
    hands.moveTo(touch.place, LEFT);
  }

  function up() {
    if (touch && !touch.isDragging) click(touch.place, LEFT);
    finish();
  }

  return { down, move, up, cancel: finish };
}
