// The System page: the state of each component, the doctor, updates, access and backups.

import { api, toSentence } from "../lib/api.js";
import { box } from "../lib/box.js";
import { badge, button, ownerOnly, showFailure } from "../lib/controls.js";
import { h, onChange, setChildren } from "../lib/dom.js";
import { formatTime } from "../lib/format.js";
import { renderInline } from "../lib/markdown.js";
import { card, loadingState, page } from "../lib/states.js";
import { kept } from "../lib/work.js";
import { accessCard } from "./access.js";
import { checkList, partName } from "./checks.js";
import { backupCard, updateCard } from "./maintenance.js";
import { restart } from "./restart.js";
import { unsavedKeys } from "./settings.js";

export function systemPage(signal) {
  const parts = h("div", loadingState());
  const show = onChange((all) => setChildren(parts, h("ul.parts", all.map(partItem))));
  box.watchStatus((status) => show(partsOf(status)), signal);
  return page(
    "System",
    "The state of the box, and its upkeep.",
    ownerOnly(() => button("Restart", () => restart({ unsaved: unsavedKeys() }), { symbol: "again" })),
    ownerOnly(() => kept("doctor", doctorCard)),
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
  const hints = [...(cause ? [toSentence(cause)] : []), ...limits].map((hint) => h("p.hint", renderInline(hint)));
  return h("li", h("span", partName(name)), badge(state), hints);
}

function doctorCard() {
  const intro = h("p.muted", "It tries each device and host, and names the cure for what is wrong.");
  const outcome = h("div", { role: "status" }, intro);
  const runChecks = async () => {
    const results = h("div.stack", loadingState("Trying each device and host. A model on a CPU can take minutes…"));
    setChildren(outcome, results);
    try {
      const [{ checks }, { awaiting_restart: keys }] = await Promise.all([api.post("/api/doctor"), api.get("/api/settings")]);
      const caveat = `These were tried as they are saved, but the service uses them only after a restart: ${keys.join(", ")}.`;
      setChildren(results, h("p.hint", `As of ${formatTime(Date.now())}`), keys.length > 0 && h("p.notice.warning", caveat), checkList(checks));
    } catch (error) {
      showFailure(setChildren(results, h("p.error-text")).firstChild, error);
    }
  };
  box.on("settings", () => setChildren(outcome, intro));
  return card("Doctor", button("Run the checks", runChecks, { kind: "primary", symbol: "system" }), outcome);
}
