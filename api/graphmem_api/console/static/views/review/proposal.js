// One proposal: what it would change, what speaks for it, and the owner's answer.

import { api } from "../../api.js";
import { h } from "../../lib/dom.js";
import { capital } from "../../lib/format.js";
import { t, told } from "../../lib/i18n.js";
import { icon } from "../../lib/icons.js";
import { button, written } from "../../parts/actions.js";
import { difference, exposed } from "../../parts/difference.js";
import { nodeLink, pill, scopePill, when, who } from "../../parts/labels.js";
import { callout, paged } from "../../parts/states.js";
import { goTo, linkTo } from "../../router.js";

const LABELS = {
  proposals: [t("Proposal"), "accent"],
  promotions: [t("Promotion"), "good"],
  conflicts: [t("Conflict"), "warn"],
  tuning: [t("Tuning run"), "info"],
};
const LONGEST_QUOTED = 80;
const DONE = { accept: t("Accepted."), reject: t("Rejected."), keep_both: t("Both are kept.") };

export function groupOf({ type, step }) {
  return step ? "promotions" : ({ conflict: "conflicts", tuning: "tuning" }[type] ?? "proposals");
}

/** `settled` is called after an answer. Without it, the card takes none. */
export function proposalCard(proposal, settled) {
  const { type, summary, author, scope, created_at, before, after, evidence, stale, subjects } = proposal;
  const title = capital(exposed(told(summary)));
  const bodies = { conflict: () => sides(proposal), tuning: () => edits(after) };
  return h(
    "article.card.proposal",
    { "aria-label": title, tabindex: -1 },
    h(
      "header",
      h("div.row", pill(...LABELS[groupOf(proposal)]), h("h2", title)),
      h("p.row.byline", scopePill(scope), who(author), when(created_at)),
    ),
    h(
      "div.stack.padded",
      stale && callout("warn", t("What it would change has changed since, so it can only be rejected.")),
      bodies[type]?.() ?? ((before || after) && difference(before, after)),
      type === "conflict" && evidence.map((line) => h("p.muted", exposed(told(line)))),
      type !== "conflict" &&
        evidence.length > 0 &&
        h(
          "section.evidence",
          h("h3.eyebrow", t("Evidence")),
          h(
            "ul",
            evidence.map((line) => h("li", exposed(told(line)))),
          ),
        ),
    ),
    h(
      "footer",
      h("div.row", type !== "conflict" && subjects.map((node) => nodeLink(node))),
      settled && answers(proposal, settled),
    ),
  );
}

function sides({ before, after, author, created_at, subjects }) {
  const credit = (node) =>
    h(
      "p.row.byline",
      who(node.author),
      when(node.updated_at),
      h("a", { href: linkTo("explore", { node: node.id }) }, t("Open")),
    );
  return h(
    "div.sides",
    h("section.stack", h("h3.eyebrow", t("What is known")), h("p.said", exposed(before)), subjects.map(credit)),
    h(
      "section.stack",
      h("h3.eyebrow", t("What is new")),
      h("p.said", exposed(after)),
      h("p.row.byline", who(author), when(created_at)),
    ),
  );
}

/** Each edit is a line, with the tasks that it was made from indented under it. */
function edits(text) {
  const edit = (lines) => {
    const [summary, ...tasks] = lines.split("\n").map((line) => exposed(line.trim()));
    return h(
      "li",
      h("b", told(summary)),
      h(
        "div.row",
        tasks.map((task) => h("a.chip", { href: linkTo("try", { task }) }, task)),
      ),
    );
  };
  return paged("ul.edits", text.split(/\n(?=\S)/), edit, 5);
}

function answers(shown, settled) {
  const { id, type, stale, before, subjects } = shown;
  /** The brain may have changed since the card was drawn, and then the answer would be to another question. */
  async function settle(verdict) {
    const now = (await api.all("proposals")).proposals.find((each) => each.id === id);
    const isSame = now && ["type", "before", "after"].every((part) => now[part] === shown[part]);
    return isSame && api.post("proposals/settle", { ids: [id], verdict });
  }
  const answer = (verdict) => async () => {
    const reply = await settle(verdict).finally(settled);
    if (!reply || reply.withdrawn.length) written(t("This has changed meanwhile, so nothing was done."), "bad");
    else if (reply.stale.length)
      written(t("What it would change has changed since, so it can only be rejected."), "bad");
    else if (!reply.to_edit.length) written(DONE[verdict]);
    else {
      const [node] = reply.to_edit;
      const line = before.split("\n")[subjects.findIndex((each) => each.id === node)].slice(0, LONGEST_QUOTED);
      written(t("Accepted. This page still says “{line}”, so edit it.", { line }));
      goTo("explore", { node, tab: "edit", line });
    }
  };
  const conflict = type === "conflict";
  return h(
    "div.row",
    button("", conflict ? t("Keep the known") : t("Reject"), answer("reject")),
    conflict && !stale && button("", t("Keep both"), answer("keep_both")),
    !stale && button("primary", [icon("check"), conflict ? t("Keep the new") : t("Accept")], answer("accept")),
  );
}
