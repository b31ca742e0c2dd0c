// Health: what the brain holds, what it costs, what earns its place, and what needs mending.

import { api } from "../../api.js";
import { h } from "../../lib/dom.js";
import { number } from "../../lib/format.js";
import { t } from "../../lib/i18n.js";
import { glyph } from "../../lib/kinds.js";
import { heading } from "../../parts/labels.js";
import { callout, follow, load } from "../../parts/states.js";
import { agentsCard } from "./agents.js";
import { findings } from "./findings.js";
import { briefBudget, genesByUse } from "./usage.js";

// Each total is the sum of some of Home's counts, so that the two views agree.
const COUNTED = {
  page: [t("Pages and facts"), "pages", "facts", "people", "projects", "subjects"],
  crystal: [t("Crystals"), "crystals"],
  gene: [t("Genes"), "genes"],
  route: [t("Routes"), "routes"],
  skill: [t("Skills"), "skills"],
  rule: [t("Rules"), "rules"],
};

export default function health({ me, signal }) {
  const [totals, brief, genes, lint] = [h("div.stack"), h("div"), h("div"), h("div")];
  const card = (title, body) => h("section.card", h("header", h("h2", title)), body);
  const recount = follow(totals, () => Promise.all([api.get("stats"), api.get("known", { limit: 1 })]), counts, signal);

  /** Each part loads by itself, since the lint of a large brain takes a while. */
  function show() {
    recount();
    let asked;
    const usage = () => (asked ??= api.all("usage", "genes").finally(() => (asked = null)));
    load(brief, async () => briefBudget((await usage()).brief));
    load(genes, async () => genesByUse((await usage()).genes));
    load(lint, async () => findings((await api.all("lint", "findings")).findings));
  }

  const element = h(
    "div.page",
    heading(t("Health"), t("What the brain costs in every turn, what earns its place, and what needs mending.")),
    totals,
    h(
      "div.halves",
      h("div.stack.loose", card(t("The brief against its budget"), brief), card(t("To mend"), lint)),
      card(t("Genes by use and success"), genes),
    ),
    me.role === "owner" && agentsCard(me, signal),
  );
  return { element, show };
}

function counts([{ pending_embeddings: n, notice }, known]) {
  const sum = (groups) => groups.reduce((total, group) => total + known.counts[group], 0);
  const tile = ([kind, [label, ...groups]]) => h("div", h("dt.row", glyph(kind), label), h("dd", number(sum(groups))));
  const waiting =
    n > 0 &&
    t(
      "{n} passage is found by its words, and not yet by meaning.|{n} passages are found by their words, and not yet by meaning.",
      { n },
    );
  return [
    h("dl.card.totals", Object.entries(COUNTED).map(tile)),
    (notice || waiting) && callout("info", notice || waiting),
  ];
}
