// Activity: what each agent wrote, and what the gate refused.

import { api } from "../../api.js";
import { fill, h } from "../../lib/dom.js";
import { t } from "../../lib/i18n.js";
import { agentChips, heading, tabs } from "../../parts/labels.js";
import { follow } from "../../parts/states.js";
import { linkTo } from "../../router.js";
import { changes, readChanges } from "./changes.js";
import { readRefusals, refusals } from "./refusals.js";

const FIRST = 15;

export default function activity({ me, signal }) {
  const [filters, body] = [h("div.stack"), h("div.stack.loose")];
  const agents =
    me.role === "owner"
      ? api.all("agents").then(
          (reply) => reply.agents.map(({ name }) => name),
          () => [],
        )
      : [me.name];

  let refused, author, length;
  const older = () => {
    length *= 2;
    return reload();
  };
  const read = async () =>
    refused ? { entries: await readRefusals(author) } : { feed: await readChanges(author, length) };
  const draw = ({ entries, feed }) =>
    entries ? refusals(entries, me) : changes(feed, { me, agent: author, older: feed.length >= length && older });
  const reload = follow(body, read, draw, signal);

  async function show({ show, agent }) {
    [refused, author, length] = [show === "refused", agent, FIRST];
    reload();
    const tab = (name, label) => ({
      label,
      href: linkTo("activity", { show: name, agent }),
      current: refused === Boolean(name),
    });
    const [names, focused] = [await agents, [...filters.querySelectorAll("a")].indexOf(document.activeElement)];
    fill(
      filters,
      tabs(t("Kinds of activity"), [tab("", t("Written")), tab("refused", t("Refused by the gate"))]),
      agentChips(names, agent, (agent) => linkTo("activity", { show, agent })),
    );
    filters.querySelectorAll("a")[focused]?.focus();
  }

  const lead = t("Every write has an author, and can be undone. What is private to an agent stays out of sight.");
  return { element: h("div.page.slim", heading(t("Activity"), lead), filters, body), show };
}
