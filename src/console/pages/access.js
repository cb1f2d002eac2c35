// The Access card, which pairs devices and manages tokens.

import { api } from "../lib/api.js";
import { button } from "../lib/controls.js";
import { h } from "../lib/dom.js";
import { formatDuration } from "../lib/format.js";
import { confirmAction, showSecret } from "../lib/notify.js";
import { ROOT } from "../lib/root.js";
import { card, liveView } from "../lib/states.js";

const TOKEN_ADVICE = "Copy it now. It is not shown again.";
const isProxied = ROOT.pathname !== "/";

export function accessCard(signal) {
  const pair = async () => {
    const { code, seconds, urls, fingerprint } = await api.post("/api/pairing");
    const addresses = isProxied ? [ROOT.href] : urls;
    const advice = `Open ${addresses.join(" or ") || "this address"} on the other device, and enter the code within ${formatDuration(seconds)}.`;
    await showSecret("Pairing code", code.replace(/^\d{3}/, "$& "), advice + certificateNote(!isProxied && fingerprint));
  };
  const replace = (name, url, consequence) => async () => {
    if (consequence && !(await confirmAction(`Replace the ${name}?`, consequence, "Replace"))) return;
    await showSecret(`The new ${name}`, (await api.post(url)).token, TOKEN_ADVICE);
    await tokens.reload();
  };
  const pairCompanion = async () => {
    const { code, seconds, urls, fingerprint } = await api.post("/api/tokens/companion");
    // The companion pins the box's own certificate, and takes no path.
    const address = (isProxied && urls[0]) || location.origin;
    const advice = `Run this on the watched computer within ${formatDuration(seconds)}.`;
    await showSecret("Pair the companion", `afterimage-companion pair ${address} ${code}`, advice + certificateNote(fingerprint));
    await tokens.reload();
  };
  const revoke = (name, url) => async () => {
    if (!(await confirmAction(`Revoke the ${name}?`, "Whoever uses it is shut out.", "Revoke"))) return;
    await api.delete(url).then(tokens.reload);
  };
  const scopedItem = (title, purpose, url, exists) => {
    const name = title.toLowerCase();
    const make = replace(name, url, exists && "Whoever uses the old one is shut out.");
    return item(title, purpose, exists && button("Revoke", revoke(name, url)), button(exists ? "Replace" : "Make one", make));
  };
  const tokens = liveView(
    "settings",
    signal,
    () => api.get("/api/tokens", signal),
    ({ read_only: readOnly, chat, companion }) => {
      const owner = replace(
        "token",
        "/api/tokens/owner",
        "Every other browser and program is signed out, until it has the new one.",
      );
      return h(
        "ul.list.flush",
        item("Token", "It can do everything.", button("Replace the token", owner)),
        scopedItem("Read-only token", "It can look, but not act or change anything.", "/api/tokens/read-only", readOnly),
        scopedItem("Chat token", "It can ask, also over plain HTTP, but not act or confirm.", "/api/tokens/chat", chat),
        item(
          "Companion",
          "An optional program on the computer. It can only report its windows, and hand over files that you confirm.",
          companion && button("Unpair", revoke("companion's token", "/api/tokens/companion")),
          button(companion ? "Pair it again" : "Pair it", pairCompanion),
        ),
      );
    },
  );
  return card("Access", button("Pair a device", pair, { symbol: "add" }), tokens.element);
}

function certificateNote(fingerprint) {
  return fingerprint ? ` The SHA-256 of the box's certificate is ${fingerprint.replace(/.{8}(?!$)/g, "$& ")}.` : "";
}

function item(name, purpose, ...buttons) {
  return h("li", h("div", h("p", name), h("p.muted", purpose)), buttons);
}
