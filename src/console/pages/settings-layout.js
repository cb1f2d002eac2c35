// Assigns each section of the configuration to a tab. A section that is not listed goes under "Other".

import { humanize } from "../lib/format.js";

export const TABS = {
  models: { title: "Models", sections: ["model"] },
  voice: { title: "Voice", sections: ["", "speech", "voice", "audio", "conversation"] },
  screens: { title: "Screens", sections: ["screen", "replay", "memory", "ocr", "recording", "analysis"] },
  privacy: { title: "Privacy", sections: ["privacy", "timeline", "eyes", "companion"] },
  control: { title: "Control", sections: ["control", "power", "tasks", "tools", "button", "light"] },
  network: { title: "Network", sections: ["http", "webhook"] },
  other: { title: "Other", sections: [] },
};

/** The sections that the doctor can test, each with its title and its purpose. */
export const HOSTS = {
  model: ["Chat model", "Answers questions and works at tasks. `make host` sets one up on a machine of yours."],
  "model.vision": ["Vision model", "Describes pictures, for a chat model that cannot see."],
  "model.fallback": ["Fallback model", "Answers when the chat model has failed."],
  "model.router": ["Router", "A small model that starts the obvious tools while the chat model thinks."],
  "model.embeddings": ["Embeddings", "Lets memory and the timeline be searched by meaning."],
  "speech.stt": ["Speech to text", "Hears spoken questions."],
  "speech.tts": ["Text to speech", "Speaks the answers. Without it the box uses its own, plainer voice."],
  voice: ["Voice", "Who hears and answers spoken questions: your own hosts, or a hosted provider, which can be tested here."],
};

const TITLES = { http: "Access over the network", ocr: "OCR", "": "General" };
/** A host's other keys are collapsed under "More settings". */
const BASIC_KEYS = ["url", "kind", "name", "api_key", "provider"];

export const sectionOf = (key) => key.split(".").slice(0, -1).join(".");

export function tabOf(section) {
  return Object.keys(TABS).find((name) => TABS[name].sections.includes(section.split(".")[0])) ?? "other";
}

export function titleOf(section) {
  return HOSTS[section]?.[0] ?? TITLES[section] ?? humanize(section.replace(/\d+$/, (index) => Number(index) + 1));
}

/** Returns the sort key of a section within its tab. */
export function sectionOrder(section) {
  const position = TABS[tabOf(section)].sections.indexOf(section.split(".")[0]);
  return 10 * position + Math.max(0, Object.keys(HOSTS).indexOf(section));
}

export function isAdvanced(key) {
  return sectionOf(key) in HOSTS && !BASIC_KEYS.includes(key.split(".").at(-1));
}
