// The feed of Changes, newest first and day by day.

import { api } from "../../api.js";
import { h } from "../../lib/dom.js";
import { clock, day, moment } from "../../lib/format.js";
import { t } from "../../lib/i18n.js";
import { icon } from "../../lib/icons.js";
import { glyph } from "../../lib/kinds.js";
import { button } from "../../parts/actions.js";
import { avatar, nodeLink, pill, scopePill } from "../../parts/labels.js";
import { empty, paged } from "../../parts/states.js";
import { linkTo } from "../../router.js";
import { undo, undoSince } from "./undo.js";

const PAGE = 15;
const ACTIONS = {
  created: [t("created"), "good"],
  updated: [t("updated"), "info"],
  deleted: [t("deleted"), "bad"],
  superseded: [t("superseded"), "warn"],
  proposed: [t("proposed"), "accent"],
  settled: [t("settled")],
  linked: [t("linked"), "info"],
  unlinked: [t("unlinked"), "warn"],
};

export async function changes({ me, agent, reload }) {
  const mayUndo = (author) => me.role === "owner" || (me.role === "writer" && author === me.name);
  const [feed, days] = [h("div.stack.loose"), new Map()];
  const more = button("quiet.more", t("Show older"), next);
  let cursor = 0;

  async function next() {
    const reply = await api.get("changes", { since: cursor, agent, limit: PAGE, newest_first: true, everywhere: true });
    for (const change of reply.changes) listFor(day(change.at)).append(entry(change, mayUndo(change.agent) && reload));
    cursor = reply.cursor;
    more.hidden = reply.changes.length < PAGE;
  }

  function listFor(date) {
    if (!days.has(date)) {
      days.set(date, h("ul.card.feed"));
      feed.append(h("section.stack", h("h2.eyebrow", date), days.get(date)));
    }
    return days.get(date);
  }

  await next();
  if (!days.size)
    return empty(
      "activity",
      t("Nothing has been written yet"),
      t("Connect an agent with `graphmem connect`, and what it remembers shows here."),
    );
  const sweep =
    agent &&
    mayUndo(agent) &&
    button("small", [icon("undo"), t("Undo what {agent} wrote since…", { agent })], () => undoSince(agent, reload));
  return [sweep && h("div.row", sweep), feed, more];
}

function entry({ seq, at, agent, operation, items }, undone) {
  const time = h("time", { datetime: at, title: moment(at) }, clock(at));
  return h(
    "li",
    avatar(agent),
    h(
      "div.entry",
      h("p.row.byline", h("b", agent), h("code", operation), time, h("span", `#${seq}`)),
      paged("ul.touched", items, touched, 4),
    ),
    undone &&
      Object.assign(
        button("quiet.small", [icon("undo"), t("Undo")], () => undo({ seq }, undone)),
        { ariaLabel: `${t("Undo")} #${seq}` },
      ),
  );
}

function touched(item) {
  const { kind, name, scope, action, excerpt } = item;
  const isProposal = kind === "proposal";
  const link = isProposal
    ? h("a.node-link", { href: linkTo("review") }, glyph(kind), h("span.clip", name))
    : nodeLink(item);
  const label = ACTIONS[isProposal && action === "created" ? "proposed" : action];
  const addsToName = !excerpt.startsWith(name) || excerpt.length > 2 * name.length;
  return h("li", h("p.row", pill(...label), link, scopePill(scope)), addsToName && h("p.clip.faint", excerpt));
}
