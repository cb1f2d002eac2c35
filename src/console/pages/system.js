// The System page: how each part is doing, what the doctor finds, and looking after the box.

import { api, sentence } from "../lib/api.js";
import { box } from "../lib/box.js";
import { badge, button, forOwner } from "../lib/controls.js";
import { fill, h, onChange } from "../lib/dom.js";
import { confirmed } from "../lib/notify.js";
import { card, page, waiting } from "../lib/states.js";
import { accessCard } from "./access.js";
import { checkList, partName } from "./checks.js";
import { restart } from "./settings.js";
import { backupCard, updateCard } from "./upkeep.js";

export function systemPage(signal) {
  const parts = h("div", waiting());
  const show = onChange((all) => fill(parts, h("ul.parts", all.map(part))));
  box.follow((status) => show(partsOf(status)), signal);
  const restarting = async () => {
    const consequence = "It takes a few seconds. The last minute is forgotten, and a running task fails.";
    if (await confirmed("Restart the service?", consequence, "Restart")) await restart();
  };
  return page(
    "System",
    "The state of the box, and its upkeep.",
    forOwner(() => button("Restart", restarting, { symbol: "again" })),
    forOwner(() => doctorCard(signal)),
    card("Parts", null, parts),
    updateCard(signal),
    forOwner(() => [accessCard(signal), backupCard()]),
  );
}

/** Whatever has a `state` is a part, so a new one appears here by itself. */
function partsOf({ screens, ...rest }) {
  const all = [...screens.map((screen) => [`screen ${screen.name}`, screen]), ...Object.entries(rest)];
  const causeOf = ({ error, hosts }) => error ?? hosts?.find((host) => host.error)?.error;
  return all.filter(([, it]) => it?.state).map(([name, it]) => ({ name, state: it.state, cause: causeOf(it) }));
}

function part({ name, state, cause }) {
  return h("li", h("span", partName(name)), badge(state), cause && h("p.hint", sentence(cause)));
}

function doctorCard(signal) {
  const invitation = () => h("p.muted", "It tries each device and host, and names the cure for what is wrong.");
  const findings = h("div", { role: "status" }, invitation());
  const examine = async () => {
    fill(findings, waiting("Trying each device and host. A model on a CPU can take minutes…"));
    const { checks } = await api.post("/api/doctor", {}, signal).finally(() => fill(findings, invitation()));
    fill(findings, checkList(checks));
  };
  return card("Doctor", button("Run the checks", examine, { kind: "primary", symbol: "system" }), findings);
}
