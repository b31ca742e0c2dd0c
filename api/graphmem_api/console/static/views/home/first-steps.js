// Leads a newcomer to a connected agent and a first memory, and explains the words that they will meet.

import { api } from "../../api.js";
import { h } from "../../lib/dom.js";
import { t } from "../../lib/i18n.js";
import { icon } from "../../lib/icons.js";
import { glyph } from "../../lib/kinds.js";
import { button, copyButton, written } from "../../parts/actions.js";
import { withCode } from "../../parts/states.js";
import { MEANINGS } from "../../parts/terms.js";
import { linkTo } from "../../router.js";

const ENOUGH_STATEMENTS = 5; // whoever has so many has found a way, with or without a host

/** Resolves to the names of the agents that have a token. Only an owner may ask about others. */
export async function connectedAgents(me) {
  if (me.role !== "owner") return [me.name];
  const { agents } = await api.all("agents");
  return agents.filter(({ has_token, revoked }) => has_token && !revoked).map(({ name }) => name);
}

export function firstSteps({ counts, agents: names }, me) {
  const statements = counts.facts + counts.rules;
  if (statements >= (names.length ? 1 : ENOUGH_STATEMENTS)) return null;

  const writes = me.role !== "reader";
  const starters = () => api.post("starter-genes").then(() => written(t("The starter genes are added.")));
  const step = (n, done, title, ...body) =>
    h(
      "li",
      h("span.step", { "data-done": Boolean(done) }, done ? icon("check") : n),
      h("div.stack", h("h3", title), done ? h("p.muted", done) : body),
    );
  return h(
    "section.card",
    h("header", h("h2", Object.values(counts).some(Boolean) ? t("First steps") : t("The brain is empty. Start here."))),
    h(
      "ol.steps",
      step(
        1,
        names.length > 0 && t("Connected: {names}", { names: names.join(", ") }),
        t("Connect an agent"),
        h("p.muted", t("Run this in a terminal, and then start a new session of the agent.")),
        command("graphmem connect claude-code"),
        h("p.faint", withCode(t("The other hosts are `codex`, `cursor`, `hermes`, `codebuddy` and `workbuddy`."))),
      ),
      step(
        2,
        statements > 0 && t("The brain has its first memory."),
        t("Give it a first memory"),
        h("p.muted", t("Tell the agent something that will stay true. It shows on this page in a few seconds.")),
        command(t("Remember that we release on Tuesdays.")),
        writes && h("div.row", h("a.button", { href: linkTo("new") }, t("Or write a fact here"))),
        h("p.faint", withCode(t("If you have notes already, `graphmem import ~/notes` brings them in."))),
      ),
      step(
        3,
        false,
        t("Teach it how you work, when you are ready"),
        ["gene", "route", "crystal"].map((kind) => h("p.muted.term", glyph(kind), h("span", withCode(MEANINGS[kind])))),
        writes &&
          h(
            "div.row",
            me.role === "owner" && !counts.genes && button("", t("Add ten starter genes"), starters),
            h("a.button", { href: linkTo("new", { kind: "gene" }) }, t("Write a gene")),
          ),
      ),
    ),
  );
}

const command = (text) => h("div.command.copied", h("code", text), copyButton(text));
