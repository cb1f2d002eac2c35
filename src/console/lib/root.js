// Where the box is. A reverse proxy may serve it under a path, of which the box's own URLs know nothing.

export const ROOT = new URL("../..", import.meta.url);

/** Resolves a path of the box, such as `/api/status` or the `image_url` of a reply. */
export function urlOf(path) {
  return ROOT.pathname + path.slice(1);
}
