// Signs in, and then hands the page to the shell.

import { api, session } from "./api.js";
import { language } from "./lib/i18n.js";
import { failure } from "./parts/states.js";
import { place, replacePlace } from "./router.js";
import { applyTheme } from "./parts/preferences.js";
import { shell } from "./shell.js";
import { signInPage } from "./sign-in.js";

let running = new AbortController();

async function start() {
  running.abort();
  const { signal } = (running = new AbortController());
  const show = (page) => signal.aborted || document.body.replaceChildren(page);
  try {
    await useLink();
    show(session.token ? shell(await whoami(), signal) : signInPage());
  } catch (problem) {
    show(problem.status === 401 ? signInPage(problem) : failure(problem, start));
  }
}

/** The code leaves the address bar first. A spent link is no trouble to one who is still signed in. */
async function useLink() {
  const { view, params, code } = place();
  if (!code) return;
  replacePlace(view, { ...params, code: "" });
  await session.signIn(code).catch((problem) => session.token || Promise.reject(problem));
}

async function whoami() {
  const me = await api.get("whoami", {}, { scope: "" });
  if (!me.scopes.includes(session.scope)) session.scope = "";
  return me;
}

document.documentElement.lang = language;
applyTheme();
session.addEventListener("change", start);
session.addEventListener("expired", ({ detail: problem }) => {
  running.abort();
  document.body.replaceChildren(signInPage(problem));
});
addEventListener("hashchange", () => place().code && start());
start();
