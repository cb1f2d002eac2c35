// Timers that an `AbortSignal` can stop.

/** Resolves early, without an error, if the signal is aborted. */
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

/** Runs `step` repeatedly while the page is visible. Runs never overlap. */
export async function poll(milliseconds, signal, step) {
  while (!signal?.aborted) {
    if (document.hidden) {
      await new Promise((resolve) => document.addEventListener("visibilitychange", resolve, { once: true, signal }));
    }
    await step();
    await sleep(milliseconds, signal);
  }
}

/** Wraps `work` so that all calls made during a run cause only one more run, after it. */
export function coalesce(work) {
  let running = null;
  let isPending = false;
  const run = async () => {
    try {
      while (isPending) {
        isPending = false;
        await work();
      }
    } finally {
      running = null;
    }
  };
  return () => {
    isPending = true;
    return (running ??= run());
  };
}
