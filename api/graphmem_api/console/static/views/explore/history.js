// A node's versions, each with what it changed, and a way back to any of them.

import { api } from "../../api.js";
import { h } from "../../lib/dom.js";
import { t } from "../../lib/i18n.js";
import { icon } from "../../lib/icons.js";
import { button, dialog, written } from "../../parts/actions.js";
import { difference } from "../../parts/difference.js";
import { pill, when, who } from "../../parts/labels.js";
import { load } from "../../parts/states.js";

/** How many show at first. One more is read, to tell what the oldest of them changed. */
export const VERSIONS = 10;

export function history(node, reload) {
  const element = h("div.stack", versions(node, reload, VERSIONS));
  const older = () =>
    load(element, async () => versions(await api.get("node", { node: node.id, versions: 1000 }), reload));
  if (node.history.length > VERSIONS) element.append(button("quiet.small", t("Show older versions"), older));
  return element;
}

function versions(node, reload, most) {
  const entry = (version, n) => {
    const summary = h(
      "summary.row",
      h("b", `v${version.version}`),
      who(version.author),
      h("span.faint", when(version.at)),
      n === 0 && pill(t("Current"), "good"),
    );
    const body = () => [
      difference(node.history[n + 1]?.content ?? "", version.content),
      node.editable &&
        version.content !== node.content &&
        button("small", [icon("undo"), t("Revert to this")], () => revert(node, version, reload)),
    ];
    const element = h("details.version", { open: n === 0 }, summary);
    element.addEventListener("toggle", () => element.append(h("div.stack", body())), { once: true });
    return element;
  };
  return h("div", node.history.slice(0, most).map(entry));
}

async function revert(node, { version, content }, reload) {
  const reverted = await dialog({
    title: t("Revert to version {version}?", { version }),
    body: [h("p.muted", t("It becomes a new version, so nothing is lost.")), difference(node.content, content)],
    verb: t("Revert"),
    work: () => api.put("node", { node: node.id, content, expect_version: node.version }),
  });
  if (reverted) written(t("Saved as version {version}.", reverted));
  reload();
}
