// The page that `graphmem graph` writes, with its neighbourhood inside it.

import { fill, h } from "../lib/dom.js";
import { language } from "../lib/i18n.js";
import { glyph, kindOf } from "../lib/kinds.js";
import { Canvas } from "./canvas.js";
import { legend } from "./legend.js";

const graph = JSON.parse(document.getElementById("neighbourhood").textContent);
const caption = h("aside.caption.card", { hidden: true });
const canvas = new Canvas(describe);
const key = legend(canvas);

function describe(id) {
  const { kind, name, summary } = graph.nodes.find((node) => node.id === id);
  fill(caption, h("p.eyebrow.row", glyph(kind), kindOf(kind).name), h("h2", name), h("p.muted", summary)).hidden =
    false;
}

document.documentElement.lang = language;
fill(document.body, canvas.element, key.element, caption);
canvas.draw(graph);
key.show(graph);
if (graph.around.length) describe(graph.around[0]);
