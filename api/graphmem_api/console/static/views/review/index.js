// Review: what waits for the owner, each thing with its evidence.

import { api } from "../../api.js";
import { h } from "../../lib/dom.js";
import { t } from "../../lib/i18n.js";
import { agentChips, heading, tabs } from "../../parts/labels.js";
import { empty, follow, paged } from "../../parts/states.js";
import { linkTo } from "../../router.js";
import { refusalList } from "../activity/refusals.js";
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
  unsure: [t("Unsure"), t("What you told an agent in passing, and may or may not want kept, waits here.")],
  tuning: [t("Tuning"), t("Mark tasks right or wrong in Try. With twenty cases, a run can propose better routing.")],
};

const [FEW, FIRST] = [5, 20];
const STEADY_MILLISECONDS = 600;

export default function review({ me, signal }) {
  const body = h("div.stack.loose");
  const decides = me.role === "owner";
  const cards = () => [...body.querySelectorAll(".proposal")];
  const reload = follow(body, read, draw, signal);
  let group, author, steadying;

  function show({ show, agent }) {
    [group, author] = [Object.hasOwn(GROUPS, show) ? show : "", agent];
    reload();
  }

  /** The list keeps its length, and the keyboard goes on from the card that takes the place of the answered one. */
  async function goOn(place) {
    await reload();
    (cards()[place] ?? cards().at(-1))?.focus({ preventScroll: true });
  }

  async function read() {
    const [{ proposals }, { entries }, { edits }] = await Promise.all([
      api.all("proposals"),
      api.all("gate/log", "entries", { refused: true, limit: 1000 }),
      group === "tuning" && decides ? api.get("tuning/edits") : {},
    ]);
    return { proposals, unsure: entries.filter((each) => each.unsure && each.text), edits };
  }

  /** A click that was aimed at one card must not land on another that has just taken its place. */
  function steady() {
    clearTimeout(steadying);
    body.classList.add("shifting");
    steadying = setTimeout(() => body.classList.remove("shifting"), STEADY_MILLISECONDS);
  }

  function draw({ proposals, unsure, edits }, before) {
    if (before && JSON.stringify(before.proposals) !== JSON.stringify(proposals)) steady();
    const heard = unsure.filter((each) => !author || each.agent === author);
    const authors = [...new Set([...proposals.map((each) => each.author), author])].filter(Boolean).sort();
    const theirs = proposals.filter((each) => !author || each.author === author);
    const within = (name) => theirs.filter((each) => !name || groupOf(each) === name);
    const listed = within(group);
    const choice = ([name, [label]]) => ({
      label,
      count: (name === "unsure" ? heard : within(name)).length,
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
      listed.length > 0 && paged("div.stack.loose", listed, card, Math.max(cards().length, FIRST)),
      group === "unsure" && heard.length > 0 && [h("p.muted", GROUPS.unsure[1]), refusalList(heard, me)],
      !(group === "unsure" ? heard : listed).length && empty("check", t("Nothing waits"), GROUPS[group][1]),
      edits && tuning(edits),
    ];
  }

  return {
    element: h("div.page.slim", heading(t("Review"), t("Nothing here steers other agents until you accept it.")), body),
    show,
  };
}
