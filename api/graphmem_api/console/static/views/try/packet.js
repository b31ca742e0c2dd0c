// The packet, to the letter, beside its cost and the reason for each thing in it.

import { h } from "../../lib/dom.js";
import { number } from "../../lib/format.js";
import { t } from "../../lib/i18n.js";
import { copyButton } from "../../parts/actions.js";
import { exposed } from "../../parts/difference.js";
import { meter, nodeLink } from "../../parts/labels.js";
import { callout } from "../../parts/states.js";

export function packetView({ packet, budget_tokens, brief_tokens }) {
  const text = h(
    "section.card",
    h("header", h("h2", t("The packet")), packet.rendered && copyButton(packet.rendered)),
    packet.rendered
      ? prompt(packet.rendered)
      : h("p.muted.padded", t("It is empty: this turn would cost nothing beyond the brief.")),
  );
  const cost = h(
    "section.card.padded.stack",
    h("p.figure", h("b", number(packet.tokens)), t("of {n} tokens", { n: budget_tokens })),
    meter(packet.tokens / budget_tokens || 0),
    h("p.faint", t("The brief adds {n} to every turn. What it holds is not said again here.", { n: brief_tokens })),
    Object.entries(packet.left_out).map(([source, why]) => callout("warn", `${source}: ${why}`)),
  );
  const reason = (item) =>
    h("li", nodeLink({ ...item, name: item.kind === "constraint" ? item.text : item.title }), h("p.faint", item.why));
  const reasons = h(
    "section.card",
    h("header", h("h2", t("Why each came"))),
    h("ul.reasons", packet.items.map(reason)),
  );
  return h("div.packet", text, h("div.stack.loose", cost, packet.items.length > 0 && reasons));
}

/** Text for a prompt, with its frame and headings picked out. */
export function prompt(text) {
  const line = (each) => h(/^<\/?graphmem/.test(each) ? "span.faint" : each.startsWith("## ") ? "b" : "span", each);
  return h(
    "pre.prompt",
    exposed(text)
      .split(/(?<=\n)/)
      .map(line),
  );
}
