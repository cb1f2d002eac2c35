// What surrounds every page, and the choice of page by the address after `#`.

import { api } from "../lib/api.js";
import { box } from "../lib/box.js";
import { button } from "../lib/controls.js";
import { assign, fill, h, icon, onChange } from "../lib/dom.js";
import { toast } from "../lib/notify.js";
import { memoryPage } from "../pages/memory.js";
import { recordingsPage } from "../pages/recordings.js";
import { settingsPage } from "../pages/settings.js";
import { systemPage } from "../pages/system.js";
import { tasksPage } from "../pages/tasks.js";
import { timelinePage } from "../pages/timeline.js";
import { vaultPage } from "../pages/vault.js";
import { announceWatches, watchesPage } from "../pages/watches.js";
import { screenPage } from "../screen/page.js";
import { privacyBar } from "./privacy.js";
import { taskBanner } from "./task-banner.js";
import { toggleTheme } from "./theme.js";

/** `build` takes a signal that is aborted when the page is left, and the rest of the address. */
const PAGES = [
  { name: "screen", title: "Screen", build: screenPage },
  { name: "tasks", title: "Tasks", build: tasksPage },
  { name: "timeline", title: "Timeline", build: timelinePage },
  { name: "recordings", title: "Recordings", build: recordingsPage },
  { name: "watches", title: "Watches", build: watchesPage },
  { name: "memory", title: "Memory", build: memoryPage },
  { name: "vault", title: "Vault", build: vaultPage },
  { name: "settings", title: "Settings", build: settingsPage, isForOwner: true },
  { name: "system", title: "System", build: systemPage },
];
/** How many of them a phone's bar has room for. */
const IN_BAR = 4;

export function shell() {
  const pages = PAGES.filter((page) => box.isOwner || !page.isForOwner);
  const [main, nav] = [h("main", { tabindex: -1 }), navigation(pages)];
  let visit = new AbortController();

  const show = () => {
    const [name, detail] = location.hash.split("/").slice(1);
    const page = pages.find((it) => it.name === name) ?? pages[0];
    visit.abort();
    visit = new AbortController();
    document.title = `${page.title} · Afterimage`;
    for (const link of nav.querySelectorAll("a")) assign(link, { "aria-current": link.hash === `#/${page.name}` && "page" });
    fill(main, page.build(visit.signal, detail)).scrollTo(0, 0);
  };
  addEventListener("hashchange", () => {
    show();
    main.querySelector("h1").focus();
  });
  show();
  announceWatches();
  box.on("suggestion", ({ message }) => toast(message));

  const skip = button("Skip to the page", () => main.focus(), { kind: "skip" });
  const brand = h("a.brand", { href: "#/screen", "aria-label": "Afterimage" });
  fill(brand, h("img", { src: "/console/logo.svg", alt: "" }), h("span", "Afterimage"));
  const notices = h("aside.notices", { "aria-label": "Notices" }, connectionNotice(), taskBanner());
  return h("div.shell", h("header.top", skip, brand, privacyBar()), nav, notices, main);
}

function navigation(pages) {
  const links = pages.map(({ name, title }) => h("a", { href: `#/${name}` }, icon(name), h("span", title)));
  const signOut = () => api.delete("/api/session").then(() => location.reload());
  const session = h(
    "div.session",
    button("Light or dark", toggleTheme, { kind: "quiet", symbol: "theme" }),
    button("Sign out", signOut, { kind: "quiet", symbol: "leave" }),
  );
  const more = h("button.more", { "aria-expanded": "false" }, icon("more"), h("span", "More"));
  const setOpen = (isOpen) => more.setAttribute("aria-expanded", isOpen);
  addEventListener("click", ({ target }) => setOpen(more.contains(target) && more.ariaExpanded === "false"));
  addEventListener("keydown", ({ key }) => key === "Escape" && setOpen(false));
  return h("nav", { "aria-label": "Pages" }, links.slice(0, IN_BAR), more, h("div.rest", links.slice(IN_BAR), session));
}

function connectionNotice() {
  const element = h("div", { role: "alert" });
  const message = "The box does not answer, so what you see may be out of date. Check its power and network. Trying again…";
  const show = onChange((isReachable) => fill(element, !isReachable && h("p.notice.failed", icon("warning"), message)));
  box.on("status", () => show(box.isReachable));
  return element;
}
