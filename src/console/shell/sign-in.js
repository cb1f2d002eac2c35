// The sign-in page, whose one field takes the token or a pairing code.

import { api } from "../lib/api.js";
import { field, form } from "../lib/controls.js";
import { h } from "../lib/dom.js";
import { renderInline } from "../lib/markdown.js";
import { showSecret } from "../lib/notify.js";
import { urlOf } from "../lib/root.js";

const TOKEN_ADVICE = "Keep it in a password manager: other browsers and programs sign in with it. It is not shown again.";
const UNCLAIMED_HINT = "Press the button on the box, and it says a code of six digits.";
const CLAIMED_HINT = "For a code, choose “Pair a device” under System in a browser that is signed in, or run `afterimage pair`.";
const TOKEN_HINT = "The token is in the file `token` in the box's data folder, usually `/var/lib/afterimage`.";
/** No token is so short. A code with a digit too few or too many is still sent as one, to get the right error. */
const CODE_SHAPE = /^(\d[\s-]*){1,8}$/;

export function signIn(isUnclaimed, onSignedIn) {
  const submit = async ({ secret }) => {
    const typed = secret.trim();
    const session = await api.post("/api/session", CODE_SHAPE.test(typed) ? { code: typed } : { token: typed });
    if (session.token) await showSecret("This is your box's token", session.token, TOKEN_ADVICE);
    onSignedIn(session);
  };
  const input = h("input", { name: "secret", type: "password", required: true, autocomplete: "current-password" });
  const hint = renderInline(`${isUnclaimed ? UNCLAIMED_HINT : CLAIMED_HINT} ${TOKEN_HINT}`);
  const body = form("form.stack", submit, field("Token or pairing code", input, hint), h("button.primary", "Sign in"));
  queueMicrotask(() => input.focus());
  document.title = "Sign in · Afterimage";
  const logo = h("img", { src: urlOf("/console/logo.svg"), alt: "", width: 48, height: 48 });
  const heading = h("header", logo, h("h1", "Afterimage"), h("p.muted", "The last minute of your screen, frame by frame."));
  return h("main.centered-page", h("div.card", heading, body));
}
