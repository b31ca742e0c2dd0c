// Review: what waits for the owner, each thing with its evidence.

import { api } from "../../api.js";
import { h } from "../../lib/dom.js";
import { t } from "../../lib/i18n.js";
import { heading, tabs } from "../../parts/labels.js";
import { empty, load, paged } from "../../parts/states.js";
import { linkTo } from "../../router.js";
import { groupOf, proposalCard } from "./proposal.js";
import { tuning } from "./tuning.js";

const GROUPS = {
  "": [
    t("All"),
    t("When an agent wants to change what steers the others, or contradicts what is known, it shows here."),
  ],
  proposals: [
    t("Proposals"),
    t("An agent's change to a gene, route, rule, skill or crystal waits here for your word."),
  ],
  promotions: [t("Promotions"), t("A strategy that keeps working for one agent is offered here to all of them.")],
  conflicts: [t("Conflicts"), t("When two statements cannot both be true, you choose here which stays.")],
  tuning: [t("Tuning"), t("Mark tasks right or wrong in Try. With twenty cases, a run can propose better routing.")],
};

export default function review({ me }) {
  const body = h("div.stack.loose");
  const decides = me.role === "owner";
  const reload = () => load(body, content);
  let group;

  function show({ show }) {
    group = Object.hasOwn(GROUPS, show) ? show : "";
    reload();
  }

  async function content() {
    const { proposals } = await api.get("proposals");
    const within = (name) => proposals.filter((proposal) => !name || groupOf(proposal) === name);
    const choice = ([name, [label]]) => ({
      label,
      count: within(name).length,
      href: linkTo("review", { show: name }),
      current: name === group,
    });
    const card = (proposal) => proposalCard(proposal, decides && reload);
    return [
      tabs(t("Kinds of proposal"), Object.entries(GROUPS).map(choice)),
      within(group).length
        ? paged("div.stack.loose", within(group), card, 20)
        : empty("check", t("Nothing waits"), GROUPS[group][1]),
      group === "tuning" && decides && (await tuning(reload)),
    ];
  }

  return {
    element: h("div.page.slim", heading(t("Review"), t("Nothing here steers other agents until you accept it.")), body),
    show,
  };
}
