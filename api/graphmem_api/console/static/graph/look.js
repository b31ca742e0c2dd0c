// Cytoscape's style sheet, in the colours that the page has at the moment.

import { h } from "../lib/dom.js";
import { kindOf } from "../lib/kinds.js";

const COMMUNITIES = ["--gene", "--crystal", "--signal", "--route", "--skill", "--rule", "--good", "--constraint"];

export const FONT_SIZE = 12.5;
export const WIDEST_LABEL = 145;
export const communityColour = (community) => COMMUNITIES[community] ?? "--other";

/** `colourBy` is "kind" or "community". */
export function look(colourBy) {
  const colour = palette();
  const own = (node) =>
    colour(colourBy === "kind" ? kindOf(node.data("kind")).colour : communityColour(node.data("community")));
  const text = {
    "font-family": getComputedStyle(document.body).fontFamily,
    "text-outline-color": colour("--ground"),
    "text-outline-width": 2.5,
    "min-zoomed-font-size": 5,
  };
  const rules = {
    core: { "active-bg-opacity": 0 },
    node: {
      ...text,
      shape: "data(shape)",
      width: "data(size)",
      height: "data(size)",
      "background-color": own,
      label: "data(label)",
      color: colour("--text-soft"),
      "font-size": FONT_SIZE,
      "text-valign": "bottom",
      "text-margin-y": 5,
      "text-wrap": "ellipsis",
      "text-max-width": WIDEST_LABEL,
      "text-events": "yes",
      "overlay-opacity": 0,
      "underlay-color": own,
      "underlay-shape": "ellipse",
      "underlay-padding": 6,
    },
    'node[kind = "gene"], node.grown': { color: colour("--text"), "font-weight": 600 },
    "node.grown": { "underlay-opacity": 0.14 },
    "node.chosen, node.pointed": {
      "underlay-opacity": 0.24,
      "underlay-padding": 8,
      "text-margin-y": 10,
      color: colour("--text"),
      "z-index": 2,
    },
    "node.pointed": { "text-max-width": 420 },
    edge: {
      ...text,
      width: 1.2,
      "curve-style": "bezier",
      "control-point-step-size": 18,
      "line-color": colour("--wire"),
      "target-arrow-color": colour("--wire"),
      "target-arrow-shape": "triangle",
      "arrow-scale": 0.7,
      "source-distance-from-node": 3,
      "target-distance-from-node": 3,
      color: colour("--text-faint"),
      "font-size": 10,
      "text-rotation": "autorotate",
      "overlay-opacity": 0,
    },
    'edge[type = "MENTIONS"], edge[type = "TAGGED"]': { "line-style": "dashed", "line-dash-pattern": [4, 3] },
    "edge[tint]": {
      "line-color": (edge) => colour(edge.data("tint")),
      "target-arrow-color": (edge) => colour(edge.data("tint")),
      "line-opacity": 0.55,
    },
    "edge.named": { label: "data(label)", width: 1.5 },
    ".faded": { opacity: 0.16 },
    ".hidden": { display: "none" },
  };
  return Object.entries(rules).map(([selector, style]) => ({ selector, style }));
}

/** The links that steer have the colour of what they are about. */
export const TINTS = {
  TRIGGERS: "--signal",
  AVOIDS: "--constraint",
  CONFLICTS_WITH: "--constraint",
  REQUIRES: "--gene",
  DISPATCHES: "--gene",
  LOADS: "--route",
};

/** A canvas cannot read `light-dark()`, so an element works each colour out. */
function palette() {
  const known = {};
  return (name) => {
    if (!known[name]) {
      const probe = document.body.appendChild(h("i"));
      probe.style.color = `var(${name})`;
      known[name] = getComputedStyle(probe).color;
      probe.remove();
    }
    return known[name];
  };
}
