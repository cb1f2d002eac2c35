// The System page: the state of each component, the doctor, updates, access and backups.

import { api, toSentence } from "../lib/api.js";
import { box } from "../lib/box.js";
import { badge, button, ownerOnly } from "../lib/controls.js";
import { h, onChange, setChildren } from "../lib/dom.js";
import { confirmAction } from "../lib/notify.js";
import { card, loadingState, page } from "../lib/states.js";
import { accessCard } from "./access.js";
import { checkList, partName } from "./checks.js";
import { backupCard, updateCard } from "./maintenance.js";
import { restart } from "./settings.js";

export function systemPage(signal) {
  const parts = h("div", loadingState());
  const show = onChange((all) => setChildren(parts, h("ul.parts", all.map(partItem))));
  box.watchStatus((status) => show(partsOf(status)), signal);
  const confirmRestart = async () => {
    const consequence = "It takes a few seconds. The last minute is forgotten, and a running task fails.";
    if (await confirmAction("Restart the service?", consequence, "Restart")) await restart();
  };
  return page(
    "System",
    "The state of the box, and its upkeep.",
    ownerOnly(() => button("Restart", confirmRestart, { symbol: "again" })),
    ownerOnly(() => doctorCard(signal)),
    card("Parts", null, parts),
    updateCard(signal),
    ownerOnly(() => [accessCard(signal), backupCard(signal)]),
  );
}

/** Every status field that has a `state` is listed, except for devices that this kind of machine does not have. */
function partsOf({ screens, ...rest }) {
  const all = [...screens.map((screen) => [`screen ${screen.name}`, screen]), ...Object.entries(rest)];
  const causeOf = ({ error, shortened, hosts }) => error ?? shortened ?? hosts?.find((host) => host.error)?.error;
  const limitsOf = ({ hosts = [] }) =>
    hosts.filter(({ limits }) => limits?.length).map(({ role, limits }) => `Limits of the ${role} host: ${limits.join("; ")}.`);
  const isListed = ([name, it]) => it?.state && (it.state !== "absent" || name === "companion");
  return all.filter(isListed).map(([name, it]) => ({ name, state: it.state, cause: causeOf(it), limits: limitsOf(it) }));
}

function partItem({ name, state, cause, limits }) {
  const hints = [...(cause ? [toSentence(cause)] : []), ...limits].map((hint) => h("p.hint", hint));
  return h("li", h("span", partName(name)), badge(state), hints);
}

function doctorCard(signal) {
  const intro = () => h("p.muted", "It tries each device and host, and names the cure for what is wrong.");
  const results = h("div", { role: "status" }, intro());
  const runChecks = async () => {
    setChildren(results, loadingState("Trying each device and host. A model on a CPU can take minutes…"));
    const { checks } = await api.post("/api/doctor", {}, signal).finally(() => setChildren(results, intro()));
    setChildren(results, checkList(checks));
  };
  return card("Doctor", button("Run the checks", runChecks, { kind: "primary", symbol: "system" }), results);
}
