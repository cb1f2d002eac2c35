// Who may use the box: pairing another device, and the tokens.

import { api } from "../lib/api.js";
import { button } from "../lib/controls.js";
import { h } from "../lib/dom.js";
import { duration } from "../lib/format.js";
import { confirmed, reveal } from "../lib/notify.js";
import { card, loaded } from "../lib/states.js";

const KEEP_IT = "Copy it now. It is not shown again.";

export function accessCard(signal) {
  const pair = async () => {
    const { code, seconds, urls } = await api.post("/api/pairing");
    const advice = `Open ${urls.join(" or ") || "this address"} on the other device, and enter the code within ${duration(seconds)}.`;
    await reveal("Pairing code", code.replace(/^\d{3}/, "$& "), advice);
  };
  const replace = (name, route, consequence) => async () => {
    if (consequence && !(await confirmed(`Replace the ${name}?`, consequence, "Replace"))) return;
    await reveal(`The new ${name}`, (await api.post(route)).token, KEEP_IT);
    await tokens.reload();
  };
  const pairCompanion = async () => {
    const { code, seconds } = await api.post("/api/tokens/companion");
    const advice = `Run this on the watched computer within ${duration(seconds)}.`;
    await reveal("Pair the companion", `afterimage-companion pair ${location.origin} ${code}`, advice);
    await tokens.reload();
  };
  const revoke = (name, route) => async () => {
    if (!(await confirmed(`Revoke the ${name}?`, "Whoever uses it is shut out.", "Revoke"))) return;
    await api.delete(route).then(tokens.reload);
  };
  const tokens = loaded(() => api.get("/api/tokens", signal), ({ read_only: exists, companion }) => {
    const owner = replace("token", "/api/tokens/owner", "Every other browser and program is signed out, until it has the new one.");
    const readOnly = replace("read-only token", "/api/tokens/read-only", exists && "Whoever uses the old one is signed out.");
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
  });
  return card("Access", button("Pair a device", pair, { symbol: "add" }), tokens.element);
}

function item(name, purpose, ...buttons) {
  return h("li", h("div", h("p", name), h("p.muted", purpose)), buttons);
}
