// Work that outlives the page on which it began, and that only closing the tab would lose.

const keptElements = new Map();
const guards = new Set();

addEventListener("beforeunload", (event) => [...guards].some((isAtStake) => isAtStake()) && event.preventDefault());

/** Builds an element only once, so that its progress, result or failure is there when the user comes back. */
export function kept(key, build) {
  if (!keptElements.has(key)) keptElements.set(key, build());
  return keptElements.get(key);
}

/** Has the browser ask before the tab is closed or reloaded, whenever `isAtStake` says so. */
export function guardTab(isAtStake) {
  guards.add(isAtStake);
}

/** Guards the tab until `promise` has settled. */
export function guardTabDuring(promise) {
  const isAtStake = () => true;
  guards.add(isAtStake);
  return promise.finally(() => guards.delete(isAtStake));
}

export function reloadWithoutAsking() {
  guards.clear();
  location.reload();
}
