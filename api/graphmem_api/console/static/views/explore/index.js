// Explore: search, then a graph that grows by click, beside the node that is open.
//
// The address holds it all: `around` is the nodes that have been opened, and `node` the one that is open now.

import { api } from "../../api.js";
import { Canvas } from "../../graph/canvas.js";
import { legend } from "../../graph/legend.js";
import { fill, h } from "../../lib/dom.js";
import { t } from "../../lib/i18n.js";
import { iconButton } from "../../parts/actions.js";
import { empty, failure, load } from "../../parts/states.js";
import { goTo, linkTo, replacePlace } from "../../router.js";
import { outline } from "./outline.js";
import { nodePanel } from "./panel.js";
import { searchBox } from "./search.js";

const MOST_OPENED = 20;
const MOST_NODES = 250;

export default function explore({ me, signal }) {
  let state = { around: [] };
  let drawn = { around: [], key: null };
  let turn = 0;

  const params = (changes) => ({ ...state, around: state.around.join(" "), ...changes });
  const link = (changes) => linkTo("explore", params(changes));
  const go = (changes) => goTo("explore", params(changes));
  const reload = () => go({});

  const canvas = new Canvas((node) => go({ node, tab: "" }), signal);
  const key = legend(canvas);
  const [status, cover, modes] = [h("p.status"), h("div.cover"), h("nav.segments", { "aria-label": t("Show as") })];
  const [panel, sheet] = [h("aside.panel", { "aria-label": t("The open node"), hidden: true }), h("div.sheet")];
  const zoom = h(
    "div.zoom",
    iconButton("plus", t("Zoom in"), () => canvas.zoom(1.3)),
    iconButton("minus", t("Zoom out"), () => canvas.zoom(1 / 1.3)),
    iconButton("fit", t("Fit to the window"), () => canvas.fit()),
  );
  const toolbar = h("div.toolbar", searchBox((node) => linkTo("explore", { node, as: state.as }), signal), status, modes);
  const stage = h("section.stage", h("h1.unseen", t("Explore")), toolbar, h("div.board", canvas.element, zoom, cover), key.element);
  panel.append(iconButton("close", t("Close"), () => go({ node: "", tab: "" })), sheet);
  panel.addEventListener("keydown", ({ key, target }) => key === "Escape" && !target.form && go({ node: "", tab: "" }));

  async function show({ around = "", node, tab, as }) {
    const mine = ++turn;
    const isLatest = () => mine === turn && !signal.aborted;
    const [previous, reading] = [state.node, node && api.get("node", { node })];
    state = { around: around.split(" ").filter(Boolean), node, tab, as };
    panel.hidden = !node;
    const mode = (value, label) => h("a", { href: link({ as: value }), "aria-current": (as ?? "") === value || null }, label);
    fill(modes, mode("", t("Graph")), mode("list", t("List")));

    const opened = await reading?.catch(() => null);
    if (!isLatest()) return;
    if (opened) {
      state = { ...state, node: opened.id, around: [...new Set([...state.around, opened.id])].slice(-MOST_OPENED) };
      replacePlace("explore", params());
    }
    if (node) load(sheet, async () => nodePanel(await reading, { me, tab, link, go }));
    if (state.node !== previous) panel.scrollTo(0, 0);
    await api.post("explore", { around: state.around, limit: MOST_NODES }).then(
      (graph) => isLatest() && present(graph),
      (problem) => isLatest() && fill(cover, failure(problem, reload), h("a", { href: linkTo("explore") }, t("Start over"))),
    );
  }

  function present(graph) {
    const asList = state.as === "list";
    const hadFocus = cover.contains(document.activeElement);
    stage.classList.toggle("bare", asList || !graph.nodes.length);
    fill(cover, graph.nodes.length ? asList && outline(graph, state.node, (node) => link({ node, tab: "" })) : welcome());
    if (hadFocus) cover.querySelector("[aria-current]")?.focus();
    fill(status, graph.nodes.length > 0 && describe(graph));
    key.show(graph);
    const next = { around: graph.around, key: JSON.stringify([graph, state.node]) };
    const grows = graph.around.some((id) => drawn.around.includes(id));
    if (next.key !== drawn.key) canvas.draw(graph, { chosen: state.node, grows });
    drawn = next;
  }

  return { element: h("div.explore", stage, panel), show };
}

function describe({ around, nodes, truncated }) {
  if (!around.length) return t("The latest in the brain. Open a node to explore from it.");
  const count = t("{n} node|{n} nodes", { n: nodes.length });
  return [truncated ? t("{count}, by the strongest links", { count }) : count, " · ", h("a", { href: linkTo("explore") }, t("Start over"))];
}

function welcome() {
  const commands = ["graphmem import ~/notes", "graphmem gene starters", "graphmem connect"];
  const advice = t("Bring in your notes, add the starter genes, or connect an agent. What they hold shows here as a graph.");
  return empty("explore", t("The brain is empty"), advice, h("pre.command", commands.join("\n")));
}
