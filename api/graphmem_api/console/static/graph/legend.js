// What the colours and lines of a graph mean. A kind or a type of link can be switched off.

import { fill, h } from "../lib/dom.js";
import { t } from "../lib/i18n.js";
import { byKind, glyph, kindOf, linkName } from "../lib/kinds.js";
import { TINTS, communityColour } from "./look.js";

const MOST_COMMUNITIES = 8;

/** Until someone chooses, a graph that is nearly all pages is coloured by community. */
export function legend(canvas) {
  const hidden = new Set();
  const keys = h("div.keys");
  let graph = { nodes: [], links: [] };
  let chosen;

  const choices = Object.entries({ kind: t("Kinds"), community: t("Communities") }).map(([value, label]) =>
    h("button", { type: "button", value, onclick: () => choose(value) }, label),
  );

  function choose(value) {
    chosen = value;
    show(graph);
  }

  function key(group, mark, name, count) {
    const onclick = ({ currentTarget }) => {
      if (!hidden.delete(group)) hidden.add(group);
      currentTarget.ariaPressed = !hidden.has(group);
      canvas.hide(hidden);
    };
    return h(
      "button.key",
      { type: "button", "aria-pressed": !hidden.has(group), onclick },
      mark,
      name,
      h("span.tally", count),
    );
  }

  function show(shown) {
    graph = shown;
    const kinds = [...Map.groupBy(graph.nodes, (node) => node.kind)].sort(([a], [b]) => byKind(a, b));
    const types = [...Map.groupBy(graph.links, (link) => link.type)].sort(([, a], [, b]) => b.length - a.length);
    const pages = graph.nodes.filter(({ kind }) => kind === "page");
    const plain = pages.length > 0.8 * graph.nodes.length && pages.some((node) => node.community);
    const colourBy = chosen ?? (plain ? "community" : "kind");
    for (const choice of choices) choice.ariaPressed = choice.value === colourBy;
    canvas.colourBy(colourBy);
    const stroke = (type) =>
      h("span.stroke", { "data-type": type, "--colour": `var(${TINTS[type] ?? "--text-faint"})` });
    const nodeKeys = kinds.map(([kind, nodes]) => key(`node ${kind}`, glyph(kind), kindOf(kind).name, nodes.length));
    const linkKeys = types.map(([type, links]) => key(`edge ${type}`, stroke(type), linkName(type), links.length));
    fill(keys, colourBy === "kind" ? nodeKeys : communities(graph), linkKeys);
  }

  return {
    element: h("div.legend", h("div.segments", { role: "group", "aria-label": t("Colour by") }, choices), keys),
    show,
  };
}

/** Each goes by the name of its best-linked node. */
function communities({ nodes, links }) {
  const degree = ({ id }) => links.filter(({ source, target }) => source === id || target === id).length;
  const groups = [...Map.groupBy(nodes, (node) => node.community)].sort(([a], [b]) => a - b);
  return groups.slice(0, MOST_COMMUNITIES).map(([community, members]) => {
    const hub = members.reduce((best, node) => (degree(node) > degree(best) ? node : best));
    const mark = h("span.glyph", { "--colour": `var(${communityColour(community)})` });
    return h("span.key", mark, h("span.clip", hub.name), h("span.tally", members.length));
  });
}
