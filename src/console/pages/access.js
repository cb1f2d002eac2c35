// The Access card, which pairs devices and manages tokens.

import { api } from "../lib/api.js";
import { button } from "../lib/controls.js";
import { h } from "../lib/dom.js";
import { formatDuration } from "../lib/format.js";
import { confirmAction, showSecret } from "../lib/notify.js";
import { asyncView, card } from "../lib/states.js";

const TOKEN_ADVICE = "Copy it now. It is not shown again.";

export function accessCard(signal) {
  const pair = async () => {
    const { code, seconds, urls } = await api.post("/api/pairing");
    const advice = `Open ${urls.join(" or ") || "this address"} on the other device, and enter the code within ${formatDuration(seconds)}.`;
    await showSecret("Pairing code", code.replace(/^\d{3}/, "$& "), advice);
  };
  const replace = (name, url, consequence) => async () => {
    if (consequence && !(await confirmAction(`Replace the ${name}?`, consequence, "Replace"))) return;
    await showSecret(`The new ${name}`, (await api.post(url)).token, TOKEN_ADVICE);
    await tokens.reload();
  };
  const pairCompanion = async () => {
    const { code, seconds } = await api.post("/api/tokens/companion");
    const advice = `Run this on the watched computer within ${formatDuration(seconds)}.`;
    await showSecret("Pair the companion", `afterimage-companion pair ${location.origin} ${code}`, advice);
    await tokens.reload();
  };
  const revoke = (name, url) => async () => {
    if (!(await confirmAction(`Revoke the ${name}?`, "Whoever uses it is shut out.", "Revoke"))) return;
    await api.delete(url).then(tokens.reload);
  };
  const tokens = asyncView(
    () => api.get("/api/tokens", signal),
    ({ read_only: exists, companion }) => {
      const owner = replace(
        "token",
        "/api/tokens/owner",
        "Every other browser and program is signed out, until it has the new one.",
      );
      const readOnly = replace(
        "read-only token",
        "/api/tokens/read-only",
        exists && "Whoever uses the old one is signed out.",
      );
      return h(
        "ul.list.flush",
        item("Token", "It can do everything.", button("Replace the token", owner)),
        item(
          "Read-only token",
          "It can look, but not act or change anything.",
          exists && button("Revoke", revoke("read-only token", "/api/tokens/read-only")),
          button(exists ? "Replace" : "Make one", readOnly),
        ),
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

function item(name, purpose, ...buttons) {
  return h("li", h("div", h("p", name), h("p.muted", purpose)), buttons);
}
