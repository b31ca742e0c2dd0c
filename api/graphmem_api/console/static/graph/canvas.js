// A neighbourhood on a canvas, for the mouse, the finger and the keyboard.

import cytoscape from "../vendor/cytoscape/cytoscape.js";
import { h } from "../lib/dom.js";
import { t } from "../lib/i18n.js";
import { kindOf, linkName } from "../lib/kinds.js";
import { arrange } from "./layout.js";
import { FONT_SIZE, TINTS, WIDEST_LABEL, look } from "./look.js";

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const MOST_NAMED_LINKS = 16;
const [PADDING, CLOSEST_FIT] = [24, 1.05];

export class Canvas {
  #cy;
  #colourBy = "kind";
  #hidden = new Set();
  #places = new Map();
  #surface = h("div.surface");
  #spoken = h("span.unseen", { "aria-live": "polite" });

  /** `open` is called with a node's id. The element must be in the page before `draw`. */
  constructor(open, signal) {
    const label = t("The graph. Arrow keys move between nodes, and Enter opens one.");
    const onkeydown = (event) => this.#press(event, open);
    const onblur = () => this.#point(null);
    this.element = h(
      "div.canvas",
      { tabindex: 0, role: "application", "aria-label": label, onkeydown, onblur },
      this.#surface,
      this.#spoken,
    );

    const options = {
      layout: { name: "null" },
      minZoom: 0.15,
      maxZoom: 3,
      boxSelectionEnabled: false,
      autounselectify: true,
    };
    this.#cy = cytoscape({ container: this.#surface, style: look(this.#colourBy), ...options });
    this.#cy.on("tap", "node", ({ target }) => open(target.id()));
    this.#cy.on("mouseover", "node", ({ target }) => this.#point(target));
    this.#cy.on("mouseout", "node", () => this.#point(null));
    this.#cy.on("dragfree", "node", ({ target }) => this.#places.set(target.id(), { ...target.position() }));

    const restyle = () => this.colourBy(this.#colourBy);
    const resizing = new ResizeObserver(() => this.#surface.clientWidth && this.fit());
    resizing.observe(this.element);
    addEventListener("graphmem:theme", restyle, { signal });
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", restyle, { signal });
    signal?.addEventListener("abort", () => {
      resizing.disconnect();
      this.#cy.destroy();
    });
  }

  /** If the graph `grows`, the nodes that were there keep their places. */
  draw({ nodes, links, around }, { chosen, grows = false } = {}) {
    const [cy, before] = [this.#cy, grows ? this.#places : new Map()];
    const bodies = nodes.map(({ id, community, name }) => ({ id, community, width: labelWidth(name) }));
    this.#places = arrange(bodies, links, before, this.element.getBoundingClientRect());
    cy.batch(() => {
      cy.elements().remove();
      cy.add([...nodes.map((node) => asNode(node, links)), ...links.map(asEdge)]);
      cy.nodes().positions((node) => this.#places.get(node.id()));
      for (const id of around) cy.$id(id).addClass("grown");
      cy.$id(chosen ?? "").addClass("chosen");
    });
    this.hide(this.#hidden);
    this.#point(null);
    this.fit();
    if (grows && !matchMedia("(prefers-reduced-motion: reduce)").matches) {
      const origin = before.get(chosen);
      cy.nodes().positions((node) => before.get(node.id()) ?? origin ?? node.position());
      cy.layout({
        name: "preset",
        positions: (node) => ({ ...this.#places.get(node.id()) }),
        fit: false,
        animate: true,
        animationDuration: 350,
        animationEasing: "ease-out-cubic",
      }).run();
    }
  }

  colourBy(what) {
    this.#colourBy = what;
    this.#cy.style(look(what));
  }

  /** `hidden` holds kinds and link types, as "node gene" or "edge LOADS". */
  hide(hidden) {
    this.#hidden = hidden;
    this.#cy.batch(() =>
      this.#cy.elements().forEach((each) => void each.toggleClass("hidden", hidden.has(each.data("group")))),
    );
  }

  fit() {
    const cy = this.#cy.resize();
    cy.fit(undefined, PADDING);
    if (cy.zoom() > CLOSEST_FIT) cy.zoom(CLOSEST_FIT).center();
  }

  zoom(factor) {
    const cy = this.#cy;
    cy.zoom({ level: cy.zoom() * factor, renderedPosition: { x: cy.width() / 2, y: cy.height() / 2 } });
  }

  /** Brings out one node and its links; with none, names one link of each type at the node that is open. */
  #point(node) {
    const cy = this.#cy;
    const links = (node ?? cy.nodes(".chosen")).connectedEdges();
    this.#surface.classList.toggle("pointing", Boolean(node));
    cy.batch(() => {
      cy.elements().removeClass("faded pointed named");
      if (node) cy.elements().not(node.addClass("pointed").closedNeighborhood()).addClass("faded");
      const named = node && links.length <= MOST_NAMED_LINKS ? links : oneOfEachType(links);
      for (const link of named) link.addClass("named");
    });
  }

  #press(event, open) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const [pointed] = this.#cy.nodes(".pointed");
    const zooms = {
      "+": () => this.zoom(1.3),
      "=": () => this.zoom(1.3),
      "-": () => this.zoom(1 / 1.3),
      0: () => this.fit(),
    };
    if (event.key in ARROWS) this.#step(pointed, ARROWS[event.key]);
    else if (event.key in zooms) zooms[event.key]();
    else if (event.key === "Enter" && pointed) open(pointed.id());
    else return;
    event.preventDefault();
  }

  #step(from, direction) {
    const [cy, nodes] = [this.#cy, this.#cy.nodes(":visible")];
    const next = from ? (nearest(from, nodes, direction) ?? from) : (nodes.filter(".chosen")[0] ?? nodes[0]);
    if (!next) return;
    this.#point(next);
    this.#spoken.textContent = `${kindOf(next.data("kind")).name}: ${next.data("label")}`;
    const { x, y } = next.renderedPosition();
    if (x < 0 || y < 0 || x > cy.width() || y > cy.height()) cy.center(next);
  }
}

/** Of those that run alone, since names on parallel links would overlap. */
function oneOfEachType(links) {
  const alone = links.filter((link) => link.parallelEdges().length === 1);
  return new Map(alone.map((link) => [link.data("type"), link])).values();
}

/** In a direction, where a step aside counts double. */
function nearest(from, nodes, [dx, dy]) {
  const cost = (node) => {
    const [x, y] = ["x", "y"].map((axis) => node.position(axis) - from.position(axis));
    const ahead = x * dx + y * dy;
    return ahead > 0 ? ahead + 2 * Math.abs(x * dy + y * dx) : Infinity;
  };
  return nodes.min(cost).ele;
}

function asNode({ id, kind, name, community }, links) {
  const { shape, size } = kindOf(kind);
  const degree = links.filter(({ source, target }) => source === id || target === id).length;
  const label = kind === "tag" ? `#${name}` : name;
  return { data: { id, kind, community, shape, label, size: size + 2.2 * Math.sqrt(degree), group: `node ${kind}` } };
}

function asEdge({ source, target, type }) {
  return { data: { source, target, type, label: linkName(type), tint: TINTS[type], group: `edge ${type}` } };
}

/** Near enough: a Chinese character is about as wide as two letters. */
function labelWidth(text) {
  const ems = [...text].reduce((sum, letter) => sum + (letter > "\u2e7f" ? 1 : 0.56), 0);
  return Math.min(ems * FONT_SIZE, WIDEST_LABEL);
}
