// Small pieces that name a thing: an agent, a time, a scope, a node, a view.

import { h } from "../lib/dom.js";
import { ago, moment, number } from "../lib/format.js";
import { t } from "../lib/i18n.js";
import { glyph } from "../lib/kinds.js";
import { linkTo } from "../router.js";

export function avatar(name) {
  const letters = [...name];
  const hue = letters.reduce((sum, letter) => (sum * 51 + letter.codePointAt(0)) % 360, 7);
  return h("span.avatar", { "--hue": hue, "aria-hidden": true }, letters[0]?.toUpperCase());
}

export const who = (name) => h("span.who", avatar(name), name);
export const when = (time) => h("time", { datetime: time, title: moment(time) }, ago(time));
export const pill = (text, tone) => h("span.pill", { "data-tone": tone }, text);
export const scopePill = (scope) => scope !== "shared" && pill(scope);

export function nodeLink({ id, kind, name }, href = linkTo("explore", { node: id })) {
  return h("a.node-link", { href, title: name }, glyph(kind), h("span.clip", name));
}

export function heading(title, lead, ...actions) {
  return h("header.heading", h("div", h("h1", title), h("p.muted", lead)), h("div.row", actions));
}

/** Links that stand for tabs. Each is `{ label, href, current, count }`. */
export function tabs(label, choices) {
  const tab = ({ label, href, current, count }) =>
    h("a", { href, "aria-current": current || null }, label, count > 0 && h("span.tally", number(count)));
  return h("nav.tabs", { "aria-label": label }, choices.map(tab));
}

/** Links that narrow a list to one agent. `linkFor` is given no name for everyone. */
export function agentChips(names, chosen, linkFor) {
  const chip = (name) =>
    h(
      "a.chip",
      { href: linkFor(name), "aria-current": name === chosen || null },
      name ? [avatar(name), name] : t("Everyone"),
    );
  return h("nav.row", { "aria-label": t("Agents") }, chip(), names.map(chip));
}

export function meter(share, colour = "--accent") {
  return h(
    "span.meter",
    { "aria-hidden": true },
    h("i", { "--share": Math.min(share, 1), "--colour": `var(${colour})` }),
  );
}
