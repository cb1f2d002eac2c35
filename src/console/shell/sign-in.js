// The sign-in page, which takes the token or a pairing code.

import { api } from "../lib/api.js";
import { field, form } from "../lib/controls.js";
import { h, setChildren } from "../lib/dom.js";
import { showSecret } from "../lib/notify.js";

const TOKEN_ADVICE = "Keep it in a password manager: other browsers and programs sign in with it. It is not shown again.";

export function signIn(isUnclaimed, onSignedIn) {
  const body = h("div.stack");
  const submit = async (credentials) => {
    const session = await api.post("/api/session", credentials);
    if (session.token) await showSecret("This is your box's token", session.token, TOKEN_ADVICE);
    onSignedIn(session);
  };
  const show = (method) => {
    const { label, hint, attributes, other, switchLabel } = signInMethods(isUnclaimed)[method];
    const input = h("input", { name: method, required: true, spellcheck: "false", ...attributes });
    const switchButton = h("button.quiet", { type: "button", onclick: () => show(other) }, switchLabel);
    const submitTrimmed = (values) => submit({ [method]: values[method].trim() });
    setChildren(body, form("form.stack", submitTrimmed, field(label, input, hint), h("button.primary", "Sign in")), switchButton);
    queueMicrotask(() => input.focus());
  };
  show(isUnclaimed ? "code" : "token");
  document.title = "Sign in · Afterimage";
  const logo = h("img", { src: "/console/logo.svg", alt: "", width: 48, height: 48 });
  const heading = h("header", logo, h("h1", "Afterimage"), h("p.muted", "The last minute of your screen, frame by frame."));
  return h("main.centered-page", h("div.card", heading, body));
}

function signInMethods(isUnclaimed) {
  return {
    token: {
      label: "Token",
      hint: [
        "It is in the file ",
        h("code", "token"),
        " in the box's data folder, usually ",
        h("code", "/var/lib/afterimage"),
        ".",
      ],
      attributes: { type: "password", autocomplete: "current-password" },
      other: "code",
      switchLabel: "Use a pairing code",
    },
    code: {
      label: "Pairing code",
      hint: isUnclaimed
        ? "Press the button on the box, and it says six digits."
        : "In a browser that is signed in, open System and choose “Pair a device”.",
      attributes: { inputmode: "numeric", autocomplete: "one-time-code", placeholder: "000 000", class: "code" },
      other: "token",
      switchLabel: "Use the token",
    },
  };
}
