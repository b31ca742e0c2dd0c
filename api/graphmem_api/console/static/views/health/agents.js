// Agents and their tokens: adding, and revoking.

import { api } from "../../api.js";
import { fill, h } from "../../lib/dom.js";
import { t } from "../../lib/i18n.js";
import { icon } from "../../lib/icons.js";
import { button, copyButton, dialog, written } from "../../parts/actions.js";
import { pill, when, who } from "../../parts/labels.js";
import { callout, follow } from "../../parts/states.js";
import { linkTo } from "../../router.js";

const ROLES = { writer: t("Writer"), reader: t("Reader"), owner: t("Owner") };
const EVERYWHERE = "project:* machine:*";

const scopeNames = (scopes) => (scopes.join(" ") === EVERYWHERE ? t("All") : scopes.join(", ") || t("Shared only"));

export function agentsCard(me, signal) {
  const body = h("div.scrolls");
  const columns = [t("Agent"), t("Role"), t("Scopes"), t("Token"), t("Added"), ""];
  let known = [];
  const table = ({ agents }) => {
    known = agents;
    return h(
      "table.grid",
      h(
        "tr",
        columns.map((name) => h("th", name)),
      ),
      agents.map((agent) => row(agent, me, reload)),
    );
  };
  const reload = follow(body, () => api.all("agents"), table, signal);
  reload();
  return h(
    "section.card",
    h(
      "header",
      h("h2", t("Agents and their tokens")),
      button("small", [icon("plus"), t("Add an agent")], () => add(known, reload)),
    ),
    body,
  );
}

function row(agent, me, reload) {
  const { name, role, scopes, speaks_for_user, revoked, has_token, created_at } = agent;
  const builtIn = name === "owner";
  const token = revoked
    ? pill(t("Revoked"), "bad")
    : has_token
      ? pill(t("Active"), "good")
      : pill(builtIn ? t("Needs none") : t("None yet"));
  const action = revoked
    ? button("quiet.small", t("New token"), async () =>
        reveal(await api.post("agents", { name, role, scopes, speaks_for_user }), reload),
      )
    : !builtIn && name !== me.name && button("quiet.small", t("Revoke"), () => revoke(name));
  return h(
    "tr",
    h("td", h("a.plain", { href: linkTo("activity", { agent: name }) }, who(name))),
    h("td", ROLES[role], role === "writer" && speaks_for_user && [" ", pill(t("Speaks for you"))]),
    h("td.muted", scopeNames(scopes)),
    h("td", token),
    h("td.muted", when(created_at)),
    h("td.end", action),
  );
}

async function add(known, reload) {
  const note = h("div.trouble");
  /** A name that was in use comes back as it was, and the person is told so before they add it. */
  function notice() {
    const former = known.find((each) => each.revoked && each.name === name.value.toLowerCase());
    if (!former) return fill(note);
    role.value = former.role;
    const values = { name: former.name, scopes: scopeNames(former.scopes) };
    fill(
      note,
      callout("info", t("{name} was revoked. It gets back its private memory and its scopes: {scopes}.", values)),
    );
  }
  const name = h("input", {
    required: true,
    maxlength: 64,
    pattern: "[\\p{L}\\p{N}_][\\p{L}\\p{N}_.\\-]*",
    title: t("Letters, digits and ._-"),
    autocomplete: "off",
    oninput: notice,
  });
  const role = h(
    "select",
    Object.entries(ROLES).map(([value, label]) => h("option", { value }, label)),
  );
  const added = await dialog({
    title: t("Add an agent"),
    body: [h("label.field", h("span", t("Name")), name), h("label.field", h("span", t("Role")), role), note],
    verb: t("Add"),
    work: () => api.post("agents", { name: name.value, role: role.value }),
  });
  if (added) await reveal(added, reload);
}

function reveal({ name, token }, reload) {
  reload();
  const body = [
    h("p.muted", t("It is shown this once. Only its hash is stored.")),
    h("div.secret", h("code", token), copyButton(token)),
  ];
  return dialog({ title: t("The token of {name}", { name }), body });
}

async function revoke(name) {
  const revoked = await dialog({
    title: t("Revoke the token of {name}?", { name }),
    body: h(
      "p.muted",
      t("It stops working at once. What the agent wrote stays, and a new token gives it its private memory back."),
    ),
    verb: t("Revoke"),
    danger: true,
    work: () => api.delete(`agents/${encodeURIComponent(name)}`),
  });
  if (!revoked) return;
  written(t("Revoked."));
}
