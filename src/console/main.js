// Shows the sign-in or the console, whichever the session allows.

import { api } from "./lib/api.js";
import { box } from "./lib/box.js";
import { h } from "./lib/dom.js";
import { loaded } from "./lib/states.js";
import { shell } from "./shell/shell.js";
import { signIn } from "./shell/sign-in.js";
import { applyTheme } from "./shell/theme.js";

const app = document.getElementById("app");

function enter({ role, unclaimed }) {
  if (!role) return app.replaceChildren(signIn(unclaimed, enter));
  box.connect(role);
  app.replaceChildren(shell());
}

applyTheme();
app.replaceChildren(h("main.gate", loaded(() => api.get("/api/session"), enter).element));
