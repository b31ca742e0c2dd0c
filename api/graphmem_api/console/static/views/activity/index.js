// Activity: what each agent wrote, and what the gate refused.

import { api } from "../../api.js";
import { fill, h } from "../../lib/dom.js";
import { t } from "../../lib/i18n.js";
import { agentChips, heading, tabs } from "../../parts/labels.js";
import { load } from "../../parts/states.js";
import { linkTo } from "../../router.js";
import { changes } from "./changes.js";
import { refusals } from "./refusals.js";

export default function activity({ me }) {
  const [filters, body] = [h("div.stack"), h("div.stack.loose")];
  const agents =
    me.role === "owner"
      ? api.get("agents").then(
          (reply) => reply.agents.map(({ name }) => name),
          () => [],
        )
      : [me.name];

  async function show({ show, agent }) {
    const refused = show === "refused";
    const reload = () => load(body, () => (refused ? refusals : changes)({ me, agent, reload }));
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
