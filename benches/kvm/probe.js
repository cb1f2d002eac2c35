// Reads a page's picture at each of the browser's paints. It knows nothing of how the picture got there.

window.probe = (() => {
  const nextPaint = () => new Promise(requestAnimationFrame);

  /** Returns the green of each pixel in a row of a canvas or an image, in the pixels of a screen 1920 wide. */
  function readRow(picture, x, y, width) {
    let context = picture.getContext?.("2d");
    if (!context) {
      context = new OffscreenCanvas(x + width, 1).getContext("2d");
      context.drawImage(picture, 0, -y, 1920, 1080);
      y = 0;
    }
    return context.getImageData(x, y, width, 1).data.filter((_, at) => at % 4 === 1);
  }

  /** Returns the age in milliseconds of each new picture, by the clock that is drawn in it. */
  async function ages({ selector, seconds, bits, cell, tick }) {
    const picture = document.querySelector(selector);
    const found = [];
    let last = null;
    for (const end = Date.now() + 1000 * seconds; Date.now() < end; ) {
      await nextPaint();
      if (picture.complete === false) continue;
      const row = readRow(picture, 0, cell / 2, bits * cell);
      let ticks = 0;
      for (let bit = bits - 1; bit >= 0; bit--) ticks = (ticks << 1) | ((ticks & 1) ^ (row[(bit + 0.5) * cell] > 128));
      if (last !== null && ticks !== last) found.push((Date.now() - ticks * tick) % (tick << bits));
      last = ticks;
    }
    return found;
  }

  /** Returns the light of each row of pixels. */
  function rows(selector) {
    const canvas = document.querySelector(selector);
    return Array.from({ length: canvas.height }, (_, y) => light(canvas, y));
  }

  const light = (canvas, y) => readRow(canvas, 0, y, canvas.width).filter((level) => level > 80).length;

  /** Sets `echo` to the milliseconds from the next key until a paint shows a change in that row. */
  function awaitEcho({ selector, y }) {
    const canvas = document.querySelector(selector);
    const before = light(canvas, y);
    const pressed = new Promise((resolve) => addEventListener("keydown", resolve, { capture: true, once: true }));
    window.echo = pressed.then(async ({ timeStamp }) => {
      while (Math.abs(light(canvas, y) - before) < 3) {
        if (performance.now() - timeStamp > 5000) throw new Error("a key had no echo");
        await nextPaint();
      }
      return performance.now() - timeStamp;
    });
  }

  return { ages, rows, awaitEcho };
})();
