// What the write gate turned away, with its reason and its five answers.

import { api } from "../../api.js";
import { h } from "../../lib/dom.js";
import { t } from "../../lib/i18n.js";
import { icon } from "../../lib/icons.js";
import { button, written } from "../../parts/actions.js";
import { exposed } from "../../parts/difference.js";
import { avatar, scopePill, when } from "../../parts/labels.js";
import { empty, paged, withCode } from "../../parts/states.js";

const QUESTIONS = {
  changes_behavior: t("changes behaviour"),
  decision: t("a decision"),
  rationale: t("a reason"),
  stable_fact: t("a stable fact"),
  user_asked: t("the user asked"),
};

export async function refusals({ me, agent }) {
  const { entries } = await api.get("gate/log", { refused: true, limit: 1000 });
  const shown = entries.filter((entry) => !agent || entry.agent === agent);
  if (!shown.length)
    return empty(
      "shield",
      t("The gate has refused nothing"),
      t("It turns away chatter and secrets. What it refuses stays here for 90 days, in case it was wrong."),
    );
  return paged("ul.card.feed", shown, (entry) => refusal(entry, me), 25);
}

function refusal({ id, at, agent, operation, scope, text, gate }, me) {
  const admit = button("quiet.small", [icon("check"), t("Keep it anyway")], async () => {
    const { status, why } = await api.post(`gate/log/${id}/admit`);
    if (status === "refused") return written(why, "bad");
    written(t("Kept."));
    admit.remove();
  });
  const answer = ([question, { answer }]) =>
    h(
      "li",
      { "data-answer": String(answer) },
      icon(answer ? "check" : "close"),
      QUESTIONS[question],
      h("span.unseen", answer ? t("yes") : t("no")),
    );
  return h(
    "li",
    avatar(agent),
    h(
      "div.entry",
      h("p.row.byline", h("b", agent), h("code", operation), when(at), scopePill(scope)),
      text ? h("blockquote.said", exposed(text)) : h("p.row.faint", icon("lock"), t("Its text was not kept.")),
      h("p.muted", withCode(gate.reason)),
      text && h("ul.answers.row", Object.entries(gate.answers).map(answer)),
    ),
    text && me.role === "owner" && admit,
  );
}
