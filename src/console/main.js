// Shows the sign-in page or the console, depending on the session.

import { api } from "./lib/api.js";
import { box } from "./lib/box.js";
import { ignoreSecondClicks } from "./lib/clicks.js";
import { h } from "./lib/dom.js";
import { asyncView } from "./lib/states.js";
import { shell } from "./shell/shell.js";
import { signIn } from "./shell/sign-in.js";
import { applyTheme } from "./shell/theme.js";

const app = document.getElementById("app");

function showSession({ role, unclaimed }) {
  if (!role) return app.replaceChildren(signIn(unclaimed, showSession));
  box.connect(role);
  app.replaceChildren(shell());
}

applyTheme();
ignoreSecondClicks();
app.replaceChildren(h("main.centered-page", asyncView(() => api.get("/api/session"), showSession).element));
