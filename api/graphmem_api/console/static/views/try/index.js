// Try: a task as any agent would meet it, from the signals that it lights to the packet that it gets.

import { api } from "../../api.js";
import { fill, h } from "../../lib/dom.js";
import { t } from "../../lib/i18n.js";
import { icon } from "../../lib/icons.js";
import { heading, tabs } from "../../parts/labels.js";
import { callout, empty, load } from "../../parts/states.js";
import { goTo, linkTo } from "../../router.js";
import { caseList } from "./cases.js";
import { packetView } from "./packet.js";
import { paths } from "./paths.js";
import { verdict } from "./verdict.js";

const LONGEST_TASK = 2000;

export default function tryView({ me }) {
  const hint = t("What would you ask an agent to do?");
  const task = h("textarea", {
    rows: 1,
    required: true,
    maxlength: LONGEST_TASK,
    placeholder: hint,
    "aria-label": t("The task"),
    onkeydown: press,
  });
  const agent = h("select", { onchange: () => task.value && task.form.requestSubmit() }, h("option", me.name));
  const [parts, result] = [h("div"), h("div.stack.loose")];
  const genes = api.all("genes").then(
    (reply) => reply.genes,
    () => [],
  );
  const agents = me.role === "owner" ? api.all("agents").then(offer, () => {}) : null;

  function offer(reply) {
    const others = reply.agents.filter(({ name, revoked }) => !revoked && name !== me.name);
    agent.append(...others.map(({ name }) => h("option", name)));
  }

  function press(event) {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    task.form.requestSubmit();
  }

  function submit(event) {
    event.preventDefault();
    goTo("try", { task: task.value.trim(), as: agent.value !== me.name && agent.value });
  }

  async function show({ task: asked = "", as = me.name, show: part }) {
    const tab = (label, show) => ({ label, href: linkTo("try", { show }), current: show === part });
    fill(parts, tabs(t("Parts of the page"), [tab(t("Try a task")), tab(t("Cases"), "cases")]));
    composer.hidden = part === "cases";
    if (composer.hidden) return load(result, () => caseList(me));
    task.value = asked;
    if (!asked) task.focus();
    load(result, async () =>
      asked
        ? outcome(asked, await api.post("try", { task: asked, agent: as }), await genes, me)
        : suggestions(await genes),
    );
    await agents;
    agent.value = as;
  }

  const composer = h(
    "form.composer.card",
    { onsubmit: submit },
    task,
    h("label.row.muted", t("as"), agent),
    h("button.button.primary", icon("try"), t("Try it")),
  );
  const lead = t("See what an agent would be given for a task. Trying it changes nothing.");
  const element = h("div.page", heading(t("Try"), lead), parts, composer, result);
  return { element, show };
}

function outcome(task, trial, genes, me) {
  const { routing, agent, with_private } = trial;
  const lit = routing.genes.length + routing.documents.length + routing.skills.length > 0;
  const nothing = empty(
    "try",
    t("No gene or route fits"),
    t("For small talk that is right. If a gene should have come, mark this wrong and name it."),
    me.role !== "reader" &&
      h(
        "div.row.centre",
        h("a.button", { href: linkTo("new", { kind: "gene", task }) }, t("Write a gene for it")),
        h("a.button", { href: linkTo("new", { kind: "route", task }) }, t("Write a route for it")),
      ),
  );
  return [
    routing.notice && callout("info", routing.notice),
    h("section.card", lit ? paths(routing) : nothing, me.role !== "reader" && verdict(task, routing.genes, genes)),
    packetView(trial),
    !with_private &&
      h(
        "p.faint.row.aside",
        icon("lock"),
        h(
          "span",
          t("What is private to {agent} is left out. To see that too, sign in as it:", { agent }),
          " ",
          h("code", `graphmem console --as ${agent}`),
        ),
      ),
  ];
}

/** Tasks in the words of the genes' own signals, English and Chinese by turns where they have both. */
function suggestions(genes) {
  if (!genes.length) {
    return empty(
      "try",
      t("There are no genes to light up yet"),
      t("A task still finds pages and rules. `graphmem gene starters` adds ten genes to begin with."),
    );
  }
  const routed = genes.toSorted((a, b) => b.routes.length - a.routes.length).slice(0, 6);
  const tasks = routed.map(({ signals }, n) => signals.at(n % 2 ? -1 : 0)).filter(Boolean);
  const chips = h(
    "div.row.centre",
    tasks.map((task) => h("a.chip", { href: linkTo("try", { task }) }, task)),
  );
  return empty(
    "try",
    t("Type a task, or pick one"),
    t("Its path lights up from signals to genes to documents, with the packet that comes of it."),
    chips,
  );
}
