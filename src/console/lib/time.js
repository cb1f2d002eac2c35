// Waiting and repeating, for as long as a signal allows.

/** Ends early, and quietly, if the signal is aborted. */
export function sleep(milliseconds, signal) {
  return new Promise((resolve) => {
    const wake = () => {
      clearTimeout(timer);
      signal?.removeEventListener("abort", wake);
      resolve();
    };
    const timer = setTimeout(wake, milliseconds);
    signal?.addEventListener("abort", wake);
  });
}

/** Runs `step` again and again while the page is in view, and never two at once. */
export async function repeat(milliseconds, signal, step) {
  while (!signal?.aborted) {
    if (document.hidden) {
      await new Promise((resolve) => document.addEventListener("visibilitychange", resolve, { once: true, signal }));
    }
    await step();
    await sleep(milliseconds, signal);
  }
}

/** Calls that come while `work` is under way lead to one more run, after it. */
export function coalesced(work) {
  let running = null;
  let isWanted = false;
  const run = async () => {
    try {
      while (isWanted) {
        isWanted = false;
        await work();
      }
    } finally {
      running = null;
    }
  };
  return () => {
    isWanted = true;
    return (running ??= run());
  };
}
