// The cases that routing is tuned and tested by, newest first. Each can be tried again or withdrawn.

import { api } from "../../api.js";
import { h } from "../../lib/dom.js";
import { t } from "../../lib/i18n.js";
import { icon } from "../../lib/icons.js";
import { button, written } from "../../parts/actions.js";
import { pill } from "../../parts/labels.js";
import { empty, paged } from "../../parts/states.js";
import { linkTo } from "../../router.js";

export async function caseList(me) {
  const { cases } = await api.all("cases");
  const meaning = t(
    "A case is a task with the genes that should come for it. Marking a trial right or wrong makes one.",
  );
  if (!cases.length) return empty("try", t("Nothing here yet"), meaning);

  function row({ id, task, expected, wrong, source, author }) {
    const withdraw = async () => {
      await api.post("cases/delete", { case: id });
      written(t("Withdrawn."));
      element.replaceChildren(h("s.faint", task));
    };
    const missing = source === "missing";
    const element = h(
      "li",
      h("a.plain.words", { href: linkTo("try", { task }) }, task),
      h(
        "div.row.foot",
        h(
          "p.row.byline",
          expected.map((name) => pill(name, "good")),
          wrong.map((name) => pill(t("not {name}", { name }), "bad")),
          missing ? pill(t("A gene is missing"), "warn") : !expected.length && !wrong.length && pill(t("No gene")),
          h("span", t("written by {names}", { names: author })),
        ),
        me.role !== "reader" &&
          h(
            "div.row.deeds",
            missing && h("a.button.small", { href: linkTo("new", { kind: "gene", task }) }, t("Write a gene")),
            button("quiet.small", [icon("trash"), t("Withdraw")], withdraw),
          ),
      ),
    );
    return element;
  }
  return h("section.card", h("header", h("p.faint", meaning)), paged("ul.known", cases.toReversed(), row, 20));
}
