// The frame around the views, and the choice of which to show.
//
// A view is a module whose default export takes `{ me, signal }` and returns `{ element, show(params) }`.
// `show` is called again whenever the address changes within the view, and `signal` aborts when it is left.

import { api, session } from "./api.js";
import { h } from "./lib/dom.js";
import { t } from "./lib/i18n.js";
import { icon, logo } from "./lib/icons.js";
import { iconButton } from "./parts/actions.js";
import { avatar } from "./parts/labels.js";
import { languageButton, themeButton } from "./parts/preferences.js";
import { failure } from "./parts/states.js";
import { linkTo, place } from "./router.js";

const WATCH_MILLISECONDS = 3000;
const VIEWS = {
  home: t("Home"),
  explore: t("Explore"),
  try: t("Try"),
  review: t("Review"),
  activity: t("Activity"),
  health: t("Health"),
};
const TITLES = { ...VIEWS, new: t("Add to the brain") }; // Home leads to this one

export function shell(me, signal) {
  const main = h("main", { tabindex: -1 });
  const waiting = h("span.count", { hidden: true });
  const links = Object.entries(VIEWS).map(([name, title]) =>
    h("a", { href: linkTo(name), "data-view": name }, icon(name), h("span", title), name === "review" && waiting),
  );
  let current;
  let counts = 0;

  async function open() {
    const { view, params, code } = place();
    if (code) return;
    const name = Object.hasOwn(TITLES, view) ? view : "home";
    if (current?.name !== name) {
      leave();
      const leaving = new AbortController();
      current = { name, leaving, view: mount(name, main, { me, signal: leaving.signal }) };
      document.title = `${TITLES[name]} · graphmem`;
      for (const link of links)
        link.ariaCurrent = link.dataset.view === (name in VIEWS ? name : "home") ? "page" : null;
      countWaiting();
    }
    (await current.view)?.show(params);
  }

  function leave() {
    current?.leaving.abort();
    current = null;
  }

  async function countWaiting() {
    const mine = ++counts;
    const { total = 0 } = me.role === "reader" ? {} : await api.get("proposals", { limit: 1 }).catch(() => ({}));
    if (mine === counts) Object.assign(waiting, { textContent: total, hidden: !total });
  }

  function bringIntoPlay(scope) {
    session.scope = scope;
    leave();
    open();
  }

  watchBrain(me, signal);
  addEventListener("hashchange", open, { signal });
  addEventListener("graphmem:written", countWaiting, { signal });
  signal.addEventListener("abort", leave);
  open();
  return h(
    "div.shell",
    h("button.skip.button", { onclick: () => main.focus() }, t("Skip to the content")),
    h(
      "header.rail",
      h("a.brand", { href: linkTo("home") }, logo(), h("span", "graphmem")),
      h("nav", { "aria-label": t("Views") }, links),
      me.scopes.length > 0 && scopePicker(me.scopes, bringIntoPlay),
      account(me),
    ),
    main,
  );
}

/** Fires `graphmem:written` when anyone has written or been refused, and when the person comes back to the window. */
async function watchBrain(me, signal) {
  const announce = () => dispatchEvent(new Event("graphmem:written"));
  const ask = (path, which) => api.get(path, { limit: 1, ...which }).catch(() => null);
  const change = (which) => ask("changes", { everywhere: true, ...which });
  const decision = async () => me.role === "owner" && (await ask("gate/log"))?.entries[0]?.id; // a refusal is no Change
  addEventListener("focus", announce, { signal });
  let [since, decided] = [(await change({ newest_first: true }))?.cursor ?? 0, await decision()];
  for (;;) {
    await new Promise((resolve) => setTimeout(resolve, WATCH_MILLISECONDS));
    if (signal.aborted) return;
    if (document.hidden) continue;
    const [next, latest] = await Promise.all([change({ since }), decision()]);
    if (!next || (!next.changes.length && latest === decided)) continue;
    [since, decided] = [(await change({ newest_first: true }))?.cursor ?? since, latest];
    announce();
  }
}

async function mount(name, main, context) {
  const made = await import(`./views/${name}/index.js`).then(
    (module) => context.signal.aborted || module.default(context),
    () => ({ element: failure({ status: 503, message: "" }, () => location.reload()), show() {} }),
  );
  if (context.signal.aborted) return null;
  main.replaceChildren(made.element);
  main.scrollTo(0, 0);
  return made;
}

function scopePicker(scopes, choose) {
  const option = (value, text) => h("option", { value, selected: value === session.scope }, text);
  const options = [option("", t("No project")), ...scopes.map((scope) => option(scope, scope))];
  return h(
    "label.scope",
    { title: t("Explore and Try show what is shared, and the project or machine that you choose here.") },
    h("span.eyebrow", t("In play")),
    h("select", { onchange: (e) => choose(e.target.value) }, options),
  );
}

function account(me) {
  return h(
    "div.account",
    h("span.me", { title: `${me.name} (${me.role})` }, avatar(me.name), h("span.clip", me.name)),
    languageButton(),
    themeButton(),
    iconButton("leave", t("Sign out"), () => session.signOut()),
  );
}
