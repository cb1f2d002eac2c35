// The layout around every page, and the router that chooses a page by the URL fragment.

import { api, toSentence } from "../lib/api.js";
import { box } from "../lib/box.js";
import { button, ownerOnly } from "../lib/controls.js";
import { followFullScreen, h, icon, onChange, setAttributes, setChildren } from "../lib/dom.js";
import { renderInline } from "../lib/markdown.js";
import { toast } from "../lib/notify.js";
import { urlOf } from "../lib/root.js";
import { incidentsPage } from "../pages/incidents.js";
import { memoryPage } from "../pages/memory.js";
import { recordingsPage } from "../pages/recordings.js";
import { settingsPage } from "../pages/settings.js";
import { systemPage } from "../pages/system.js";
import { tasksPage } from "../pages/tasks.js";
import { timelinePage } from "../pages/timeline.js";
import { vaultPage } from "../pages/vault.js";
import { watchesPage } from "../pages/watches.js";
import { screenPage } from "../screen/page.js";
import { privacyBar } from "./privacy.js";
import { readerControls } from "./reader.js";
import { taskBanners } from "./task-banner.js";
import { toggleTheme } from "./theme.js";
import { watchNotice } from "./watch-notice.js";

/** `build` receives a signal that is aborted when the user leaves the page, and the rest of the fragment. */
const PAGES = [
  { name: "screen", title: "Screen", build: screenPage },
  { name: "tasks", title: "Tasks", build: tasksPage },
  { name: "timeline", title: "Timeline", build: timelinePage },
  { name: "recordings", title: "Recordings", build: recordingsPage },
  { name: "watches", title: "Watches", build: watchesPage },
  { name: "incidents", title: "Incidents", build: incidentsPage },
  { name: "memory", title: "Memory", build: memoryPage },
  { name: "vault", title: "Vault", build: vaultPage },
  { name: "settings", title: "Settings", build: settingsPage, isOwnerOnly: true },
  { name: "system", title: "System", build: systemPage },
];
/** The number of pages that fit in a phone's navigation bar. */
const MAX_BAR_LINKS = 4;

export function shell() {
  const pages = PAGES.filter((page) => box.isOwner || !page.isOwnerOnly);
  // It scrolls, so the keyboard must reach it even on a page without a control.
  const main = h("main", { tabindex: 0 });
  const reader = ownerOnly(readerControls);
  const nav = navigation(pages, reader?.toggle);
  let pageController = new AbortController();

  const show = () => {
    const [name, detail] = location.hash.split("/").slice(1);
    const page = pages.find((it) => it.name === name) ?? pages[0];
    pageController.abort();
    pageController = new AbortController();
    document.title = `${page.title} · Afterimage`;
    for (const link of nav.querySelectorAll("a"))
      setAttributes(link, { "aria-current": link.hash === `#/${page.name}` && "page" });
    setChildren(main, page.build(pageController.signal, detail)).scrollTo(0, 0);
  };
  addEventListener("hashchange", () => {
    show();
    main.querySelector("h1").focus();
  });
  show();
  box.on("suggestion", ({ message }) => toast(message));

  const skip = button("Skip to the page", () => main.focus(), { kind: "skip" });
  const brand = h("a.brand", { href: "#/screen", "aria-label": "Afterimage" });
  setChildren(brand, h("img", { src: urlOf("/console/logo.svg"), alt: "" }), h("span", "Afterimage"));
  const notices = h("aside.notices", { "aria-label": "Notices" }, connectionNotice(), storageNotice(), taskBanners(), watchNotice());
  notices.append(...(reader?.regions ?? []));
  return h("div.shell", h("header.top", skip, brand, privacyBar()), nav, followFullScreen(notices), main);
}

function navigation(pages, readerToggle) {
  const links = pages.map(({ name, title }) => h("a", { href: `#/${name}`, title }, icon(name), h("span", title)));
  const signOut = () => api.delete("/api/session").then(() => location.reload());
  const session = h(
    "div.session",
    readerToggle,
    button("Light or dark", toggleTheme, { kind: "quiet", symbol: "theme" }),
    button("Sign out", signOut, { kind: "quiet", symbol: "leave" }),
  );
  const more = h("button.more", { "aria-expanded": "false" }, icon("more"), h("span", "More"));
  const setOpen = (isOpen) => more.setAttribute("aria-expanded", isOpen);
  addEventListener("click", ({ target }) => setOpen(more.contains(target) && more.ariaExpanded === "false"));
  addEventListener("keydown", ({ key }) => key === "Escape" && setOpen(false));
  return h(
    "nav",
    { "aria-label": "Pages" },
    links.slice(0, MAX_BAR_LINKS),
    more,
    h("div.rest", links.slice(MAX_BAR_LINKS), session),
  );
}

function connectionNotice() {
  const element = h("div", { role: "alert" });
  const message = "The box does not answer, so what you see may be out of date. Check its power and network. Trying again…";
  const show = onChange((isReachable) => setChildren(element, !isReachable && h("p.notice.failed", icon("warning"), h("span", message))));
  box.on("status", () => show(box.isReachable));
  return element;
}

function storageNotice() {
  const element = h("div", { role: "alert" });
  const notice = ({ error, cure }) => h("p.notice.failed", icon("warning"), h("span", renderInline(`${toSentence(error)} ${cure}`)));
  const show = onChange((partition) => setChildren(element, partition?.state === "volatile" && notice(partition)));
  box.watchStatus((status) => show(status.data_partition ?? null));
  return element;
}
