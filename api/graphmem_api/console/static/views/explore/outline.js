// The graph as a list, for the keyboard and for screen readers.

import { h } from "../../lib/dom.js";
import { byKind, kindOf } from "../../lib/kinds.js";
import { nodeLink } from "../../parts/labels.js";

export function outline({ nodes }, chosen, linkToNode) {
  const kinds = [...Map.groupBy(nodes, (node) => node.kind)].sort(([a], [b]) => byKind(a, b));
  const item = (node) => {
    const link = Object.assign(nodeLink(node, linkToNode(node.id)), {
      ariaCurrent: node.id === chosen ? "true" : null,
    });
    return h("li", link, h("span.clip.muted", node.summary));
  };
  return h(
    "div.outline",
    kinds.map(([kind, each]) => [h("h2.eyebrow", kindOf(kind).name), h("ul.card", each.map(item))]),
  );
}
