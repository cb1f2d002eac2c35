// Signing in, with the token or with a pairing code.

import { api } from "../lib/api.js";
import { field, form } from "../lib/controls.js";
import { fill, h } from "../lib/dom.js";
import { reveal } from "../lib/notify.js";

const KEEP_IT = "Keep it in a password manager: other browsers and programs sign in with it. It is not shown again.";

export function signIn(isUnclaimed, enter) {
  const body = h("div.stack");
  const submit = async (credentials) => {
    const session = await api.post("/api/session", credentials);
    if (session.token) await reveal("This is your box's token", session.token, KEEP_IT);
    enter(session);
  };
  const show = (way) => {
    const { label, hint, attributes, other, invitation } = ways(isUnclaimed)[way];
    const input = h("input", { name: way, required: true, spellcheck: "false", ...attributes });
    const change = h("button.quiet", { type: "button", onclick: () => show(other) }, invitation);
    const trimmed = (values) => submit({ [way]: values[way].trim() });
    fill(body, form("form.stack", trimmed, field(label, input, hint), h("button.primary", "Sign in")), change);
    queueMicrotask(() => input.focus());
  };
  show(isUnclaimed ? "code" : "token");
  document.title = "Sign in · Afterimage";
  const logo = h("img", { src: "/console/logo.svg", alt: "", width: 48, height: 48 });
  const heading = h("header", logo, h("h1", "Afterimage"), h("p.muted", "The last minute of your screen, frame by frame."));
  return h("main.gate", h("div.card", heading, body));
}

function ways(isUnclaimed) {
  return {
    token: {
      label: "Token",
      hint: ["It is in the file ", h("code", "token"), " in the box's data folder, usually ", h("code", "/var/lib/afterimage"), "."],
      attributes: { type: "password", autocomplete: "current-password" },
      other: "code",
      invitation: "Use a pairing code",
    },
    code: {
      label: "Pairing code",
      hint: isUnclaimed
        ? "Press the button on the box, and it says six digits."
        : "In a browser that is signed in, open System and choose “Pair a device”.",
      attributes: { inputmode: "numeric", autocomplete: "one-time-code", placeholder: "000 000", class: "code" },
      other: "token",
      invitation: "Use the token",
    },
  };
}
