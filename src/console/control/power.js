// The computer's power buttons, which are shown only if the box can work them.

import { api } from "../lib/api.js";
import { box } from "../lib/box.js";
import { button } from "../lib/controls.js";
import { h } from "../lib/dom.js";
import { confirmAction, dialog, toast } from "../lib/notify.js";

const ACTIONS = {
  on: { label: "Turn on", consequence: "The computer starts or wakes up." },
  off: { label: "Turn off", consequence: "The computer is told to shut down. Unsaved work may be lost." },
  reset: { label: "Reset", consequence: "The computer restarts at once. Unsaved work is lost." },
  force_off: { label: "Force off", consequence: "The power is cut at once. Unsaved work is lost." },
};

export function powerButton(signal) {
  const available = () => Object.keys(ACTIONS).filter((action) => box.status?.power?.actions?.includes(action));

  async function choose() {
    const choices = available().map((value) => h("button.large", { value }, ACTIONS[value].label));
    const action = await dialog("The computer's power", choices);
    if (!action) return;
    const { label, consequence } = ACTIONS[action];
    if (!(await confirmAction(`${label} the computer?`, consequence, label))) return;
    await api.post("/api/power", { action });
    toast(`${label}: sent.`);
  }

  const element = button("Power", choose, { kind: "square", symbol: "power", hidden: true });
  box.watchStatus(() => (element.hidden = !available().length), signal);
  return element;
}
