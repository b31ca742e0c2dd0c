// The public API, and the sign-in that goes with each call.

import { t } from "./lib/i18n.js";

/** The service's problem details, as an error. */
export class Problem extends Error {
  constructor(details) {
    super(details.detail);
    Object.assign(this, details);
  }
}

/** Kept in localStorage, which belongs to this port alone. A cookie would go to every program on localhost. */
class Session extends EventTarget {
  get token() {
    return localStorage.getItem("graphmem.token");
  }

  /** The project or machine in play, such as `project:billing`, or "". */
  get scope() {
    return localStorage.getItem("graphmem.scope") ?? "";
  }

  set scope(scope) {
    if (scope !== this.scope) localStorage.setItem("graphmem.scope", scope);
  }

  /** The sign-in that it replaces ends, since nobody could sign out of it later. */
  async signIn(code) {
    const [{ token }, replaced] = [await send("POST", "sign-in", { code }), this.token];
    localStorage.setItem("graphmem.token", token);
    if (replaced) await send("POST", "sign-out", { token: replaced }).catch(() => {});
  }

  /** An agent's token is traded for a sign-in, and never kept. */
  async signInWithToken(token) {
    const { code } = await send("POST", "sign-in/codes", {}, { token });
    await this.signIn(code);
    this.dispatchEvent(new Event("change"));
  }

  async signOut() {
    const { token } = this;
    localStorage.removeItem("graphmem.token");
    sessionStorage.clear();
    await send("POST", "sign-out", { token }).finally(() => this.dispatchEvent(new Event("change")));
  }

  expire(token) {
    if (this.token && token !== this.token) return; // it was a late answer to an earlier sign-in
    localStorage.removeItem("graphmem.token");
    const detail = new Problem({ status: 401, detail: t("Your sign-in has ended. Any unsaved edit is kept.") });
    this.dispatchEvent(new CustomEvent("expired", { detail }));
  }
}

export const session = new Session();

// Tabs share the sign-in and the scope. None may show one agent or project while it acts as another.
addEventListener("storage", ({ key }) => {
  if ([null, "graphmem.token", "graphmem.scope"].includes(key)) session.dispatchEvent(new Event("change"));
});

// A write may replace only text that its session has seen, and each tab is one.
const TAB = crypto.getRandomValues(new Uint32Array(4)).join("-");

export const api = { get: calling("GET"), post: calling("POST"), put: calling("PUT"), delete: calling("DELETE"), all };

/** Gets every page of a list, as one reply whose `field` holds all the items. */
async function all(path, field = path, given = {}) {
  const page = await api.get(path, given);
  if (page.next_offset) page[field].push(...(await all(path, field, { ...given, offset: page.next_offset }))[field]);
  return page;
}

function calling(method) {
  return async (path, given = {}, { scope = session.scope } = {}) => {
    const { token } = session;
    try {
      return await send(method, path, given, { token, scope });
    } catch (problem) {
      if (problem.status === 401) session.expire(token);
      throw problem;
    }
  };
}

async function send(method, path, given, { token, scope } = {}) {
  const hasBody = method === "POST" || method === "PUT";
  const [, family, name] = scope?.match(/^(\w+):(.+)/) ?? [];
  const query = Object.entries({ ...(!hasBody && given), ...(family && { [family]: name }) });
  const response = await fetch(`v1/${path}?${new URLSearchParams(query.filter(([, value]) => value != null))}`, {
    method,
    cache: "no-store",
    headers: {
      "Content-Type": "application/json",
      "Graphmem-Session": TAB,
      ...(token && { Authorization: `Bearer ${token}` }),
    },
    body: hasBody ? JSON.stringify(given) : undefined,
  }).catch(() => null);
  const reply = await response?.json().catch(() => null);
  if (reply && response.ok) return reply;
  const silence = { status: 503, detail: t("The service does not answer. Check it with `graphmem status`.") };
  throw new Problem(reply?.detail ? reply : silence);
}
