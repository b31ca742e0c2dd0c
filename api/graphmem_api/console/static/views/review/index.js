// Review: what waits for the owner, each thing with its evidence.

import { api } from "../../api.js";
import { h } from "../../lib/dom.js";
import { t } from "../../lib/i18n.js";
import { agentChips, heading, tabs } from "../../parts/labels.js";
import { empty, load, paged } from "../../parts/states.js";
import { linkTo } from "../../router.js";
import { answersToAll } from "./all.js";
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

const [FEW, FIRST] = [5, 20];

export default function review({ me }) {
  const body = h("div.stack.loose");
  const decides = me.role === "owner";
  const cards = () => [...body.querySelectorAll(".proposal")];
  const reload = () => load(body, () => content(Math.max(cards().length, FIRST)));
  let group, author;

  function show({ show, agent }) {
    [group, author] = [Object.hasOwn(GROUPS, show) ? show : "", agent];
    load(body, () => content(FIRST));
  }

  /** The list keeps its length, and the keyboard goes on from the card that takes the place of the answered one. */
  async function goOn(place) {
    await reload();
    (cards()[place] ?? cards().at(-1))?.focus({ preventScroll: true });
  }

  async function content(length) {
    const { proposals } = await api.get("proposals");
    const authors = [...new Set([...proposals.map((each) => each.author), author])].filter(Boolean).sort();
    const theirs = proposals.filter((each) => !author || each.author === author);
    const within = (name) => theirs.filter((each) => !name || groupOf(each) === name);
    const listed = within(group);
    const choice = ([name, [label]]) => ({
      label,
      count: within(name).length,
      href: linkTo("review", { show: name, agent: author }),
      current: name === group,
    });
    const card = (each) => proposalCard(each, decides && (() => goOn(listed.indexOf(each))));
    return [
      h(
        "div.stack",
        tabs(t("Kinds of proposal"), Object.entries(GROUPS).map(choice)),
        (author || listed.length > FEW) &&
          h(
            "div.row.sorting",
            agentChips(authors, author, (agent) => linkTo("review", { show: group, agent })),
            decides && answersToAll(listed, reload),
          ),
      ),
      listed.length
        ? paged("div.stack.loose", listed, card, length)
        : empty("check", t("Nothing waits"), GROUPS[group][1]),
      group === "tuning" && decides && (await tuning(reload)),
    ];
  }

  return {
    element: h("div.page.slim", heading(t("Review"), t("Nothing here steers other agents until you accept it.")), body),
    show,
  };
}
