// Formats numbers, times and names for display.

export function pluralize(number, noun) {
  return `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
}

export function formatDuration(seconds) {
  if (seconds < 1) return `${seconds.toFixed(2)} s`;
  if (seconds < 10) return `${seconds.toFixed(1)} s`;
  if (seconds < 120) return `${Math.round(seconds)} s`;
  if (seconds < 7200) return `${Math.round(seconds / 60)} min`;
  return `${Math.round(seconds / 3600)} h`;
}

/** Formats a position in a video as 1:05 or 1:02:05. */
export function formatPosition(seconds) {
  const [hours, minutes, wholeSeconds] = [seconds / 3600, (seconds / 60) % 60, seconds % 60].map(Math.floor);
  const pad = (number) => String(number).padStart(2, "0");
  return hours ? `${hours}:${pad(minutes)}:${pad(wholeSeconds)}` : `${minutes}:${pad(wholeSeconds)}`;
}

export function formatRange({ start, end }) {
  return `${formatPosition(start)}–${formatPosition(end)}`;
}

/** Formats a date and time, and omits the date if it is today. */
export function formatTime(time, timeStyle = "short") {
  const date = new Date(time);
  const isToday = date.toDateString() === new Date().toDateString();
  return date.toLocaleString([], { timeStyle, dateStyle: isToday ? undefined : "medium" });
}

export function formatBytes(number) {
  const power = Math.min(3, Math.floor(Math.log10(Math.max(number, 1)) / 3));
  return `${Number((number / 1000 ** power).toPrecision(3))} ${["B", "kB", "MB", "GB"][power]}`;
}

/** Turns an identifier into words: `no_signal` becomes "No signal". */
export function humanize(name) {
  return name.replaceAll(/[_.]/g, " ").replace(/^./, (first) => first.toUpperCase());
}

/** Returns text as a search compares it, without case or accents. */
export function fold(text) {
  return text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase().replaceAll("ß", "ss");
}

/** Returns a test of whether a text has each word of `query`, or a word that contains it. */
export function matcher(query) {
  const words = fold(query).split(/\s+/).filter(Boolean);
  return (text) => words.every((word) => fold(text).includes(word));
}

export function fileName(extension) {
  return `afterimage-${new Date().toLocaleString("sv").replaceAll(":", "").replace(" ", "-")}.${extension}`;
}

const TOOL_TITLES = {
  computer_replay: "Looking back through the replay",
  eyes_screen: "Looking at the screen",
  eyes_history: "Searching the timeline",
  wait_for: "Waiting for the screen",
  keyboard_type: "Typing",
  keyboard_press: "Pressing keys",
  select_item: "Selecting an item",
  press_until: "Repeating a key",
  pointer: "Using the pointer",
  create_agent_task: "Starting a task",
  watch_screen: "Setting a watch",
  recall_memory: "Searching its memory",
  vault_add: "Adding files to the vault",
  vault_search: "Searching the vault",
  video_analyzer: "Studying a recording",
  request_user_action: "Asking you",
};

export function toolTitle(name) {
  return Object.hasOwn(TOOL_TITLES, name) ? TOOL_TITLES[name] : humanize(name);
}
