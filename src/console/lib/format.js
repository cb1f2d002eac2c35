// Numbers, times and names, as people read them.

export function count(number, noun) {
  return `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
}

export function duration(seconds) {
  if (seconds < 1) return `${seconds.toFixed(2)} s`;
  if (seconds < 10) return `${seconds.toFixed(1)} s`;
  if (seconds < 120) return `${Math.round(seconds)} s`;
  if (seconds < 7200) return `${Math.round(seconds / 60)} min`;
  return `${Math.round(seconds / 3600)} h`;
}

/** A place in a video: 1:05, or 1:02:05. */
export function position(seconds) {
  const [hours, minutes, rest] = [seconds / 3600, (seconds / 60) % 60, seconds % 60].map(Math.floor);
  const padded = (number) => String(number).padStart(2, "0");
  return hours ? `${hours}:${padded(minutes)}:${padded(rest)}` : `${minutes}:${padded(rest)}`;
}

/** The date is left out for today. */
export function when(time, timeStyle = "short") {
  const date = new Date(time);
  const isToday = date.toDateString() === new Date().toDateString();
  return date.toLocaleString([], { timeStyle, dateStyle: isToday ? undefined : "medium" });
}

export function bytes(number) {
  const power = Math.min(3, Math.floor(Math.log10(Math.max(number, 1)) / 3));
  return `${Number((number / 1000 ** power).toPrecision(3))} ${["B", "kB", "MB", "GB"][power]}`;
}

/** `no_signal` becomes "No signal". */
export function words(name) {
  return name.replaceAll(/[_.]/g, " ").replace(/^./, (first) => first.toUpperCase());
}

export function fileName(extension) {
  return `afterimage-${new Date().toLocaleString("sv").replaceAll(":", "").replace(" ", "-")}.${extension}`;
}

const TOOLS = {
  computer_replay: "Looking back through the replay",
  eyes_screen: "Looking at the screen",
  eyes_history: "Searching the timeline",
  wait_for: "Waiting for the screen",
  keyboard_type: "Typing",
  keyboard_press: "Pressing keys",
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
  return Object.hasOwn(TOOLS, name) ? TOOLS[name] : words(name);
}
