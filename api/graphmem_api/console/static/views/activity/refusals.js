// What the write gate turned away, with its reason and its five answers.

import { api } from "../../api.js";
import { h } from "../../lib/dom.js";
import { t } from "../../lib/i18n.js";
import { icon } from "../../lib/icons.js";
import { button } from "../../parts/actions.js";
import { exposed } from "../../parts/difference.js";
import { avatar, pill, scopePill, when } from "../../parts/labels.js";
import { empty, paged, withCode } from "../../parts/states.js";
import { admit } from "./admit.js";

const QUESTIONS = {
  changes_behavior: t("changes behaviour"),
  decision: t("a decision"),
  rationale: t("a reason"),
  stable_fact: t("a stable fact"),
  user_asked: t("the user asked"),
};

export async function readRefusals(agent) {
  const { entries } = await api.all("gate/log", "entries", { refused: true, limit: 1000 });
  return entries.filter((entry) => !agent || entry.agent === agent);
}

export function refusals(shown, me) {
  if (!shown.length)
    return empty(
      "shield",
      t("The gate has refused nothing"),
      t("It turns away chatter and secrets. What it refuses stays here for 90 days, in case it was wrong."),
    );
  return refusalList(shown, me);
}

export const refusalList = (entries, me) => paged("ul.card.feed", entries, (entry) => refusal(entry, me), 25);

function refusal(entry, me) {
  const { at, agent, operation, scope, slug, text, gate, unsure } = entry;
  const keep = button("quiet.small", [icon("check"), unsure ? t("Keep it") : t("Keep it anyway")], () =>
    admit(entry, me),
  );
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
      h("p.row.byline", h("b", agent), h("code", operation), when(at), scopePill(scope), slug && pill(slug)),
      text ? h("blockquote.said", exposed(text)) : h("p.row.faint", icon("lock"), t("Its text was not kept.")),
      h("p.muted", unsure ? t("Heard in a turn. It may or may not last.") : withCode(gate.reason)),
      text && !unsure && h("ul.answers.row", Object.entries(gate.answers).map(answer)),
    ),
    text && me.role === "owner" && keep,
  );
}
