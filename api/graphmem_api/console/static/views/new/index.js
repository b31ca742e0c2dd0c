// Add: a form for each kind of memory that a person can write.
//
// The address may hold a start: the `name` of a missing page, a `task` that nothing fits, or whom a fact is `about`.

import { api } from "../../api.js";
import { fill, h } from "../../lib/dom.js";
import { t } from "../../lib/i18n.js";
import { SUBJECT_TYPES } from "../../lib/kinds.js";
import { form, written } from "../../parts/actions.js";
import { audience, field, linesOf, scopeChoice, textBox } from "../../parts/fields.js";
import { geneForm } from "../../parts/gene-form.js";
import { heading, tabs } from "../../parts/labels.js";
import { MEANINGS } from "../../parts/terms.js";
import { goTo, linkTo } from "../../router.js";
import { refusal, remember } from "../home/statement.js";

// Each kind's form gives its `fields`, and a `save` that resolves to the reply and the place to go to.
const KINDS = {
  fact: [t("Fact"), fact],
  rule: [t("Rule"), rule],
  page: [t("Page"), page],
  gene: [t("Gene"), gene],
  route: [t("Route"), route],
};

export default function newView({ me }) {
  const element = h("div.page.slim");
  const forms = new Map(); // so that what was typed outlives a look at another kind

  function make(kind, start) {
    const steers = kind === "gene" || kind === "route";
    const scope = scopeChoice(me, start.scope ?? (steers || kind === "page" ? "shared" : ""), { inPlay: steers });
    const { fields, save } = KINDS[kind][1](start, () => scope.value || null);
    const submit = async () => {
      const [reply, ...place] = await save();
      const told = { proposed: t("It waits for the owner's review."), merged: t("The brain knew that already.") };
      written(told[reply.status] ?? t("Saved. Who sees it: {who}.", { who: audience(reply.scope) }));
      goTo(...(reply.status === "proposed" ? ["review"] : place));
    };
    return form(
      submit,
      fields,
      field(t("Who sees it"), scope),
      h("div.row.end", h("button.button.primary", t("Save"))),
    );
  }

  function show({ kind: asked, ...start }) {
    const kind = Object.hasOwn(KINDS, asked) ? asked : "fact";
    const key = JSON.stringify([kind, start]);
    if (!forms.has(key)) forms.set(key, make(kind, start));
    const tab = ([each, [label]]) => ({ label, href: linkTo("new", { ...start, kind: each }), current: each === kind });
    fill(
      element,
      heading(t("Add to the brain"), t("Your agents have it from their next turn.")),
      tabs(t("Kinds of memory"), Object.entries(KINDS).map(tab)),
      h("p.muted", MEANINGS[kind]),
      h("section.card.padded", forms.get(key)),
    );
    element.querySelector("input, textarea").focus({ preventScroll: true });
  }

  return { element, show };
}

function fact({ about }, scope) {
  const text = textBox("", { required: true, placeholder: t("Priya signs off all refunds.") });
  const name = h("input", { value: about });
  const type = h(
    "select",
    { "aria-label": t("What it is"), hidden: Boolean(about), onchange: () => name.focus() },
    Object.entries(SUBJECT_TYPES).map(([value, label]) => h("option", { value }, label)),
  );
  name.addEventListener("input", () => (type.hidden = false));
  async function save() {
    const subject = name.value.trim();
    const names = subject ? [type.hidden ? subject : `${type.value}/${subject}`] : [];
    const reply = await remember({ text: text.value, layer: "knowledge", scope: scope(), about: names });
    return [reply, "home", subject ? { about: subject } : { kind: "facts" }];
  }
  const subject = h("div.pair", field(t("Whom or what it is about (optional)"), name), type);
  return { fields: [field(t("The fact"), text), subject], save };
}

function rule(_, scope) {
  const text = textBox("", { required: true, placeholder: t("Ask me before you add a dependency.") });
  const pinned = h("input", { type: "checkbox" });
  const save = async () => [
    await remember({ text: text.value, layer: "rule", scope: scope(), pinned: pinned.checked }),
    "home",
    { kind: "rules" },
  ];
  const pin = h("label.check", pinned, t("Pin it, so that it is never left out to make room"));
  return { fields: [field(t("The rule"), text), pin], save };
}

function page({ name }, scope) {
  const slug = h("input", { value: name, required: true, pattern: ".*[\\p{L}\\p{N}].*" });
  const text = textBox("", { required: true, rows: 10 });
  async function save() {
    const given = { content: text.value, scope: scope(), reasons: ["user_asked"], expect_version: 0 };
    const reply = await api.put(`pages/${encodeURIComponent(slug.value.trim())}`, given).catch((problem) => {
      throw problem.code === "stale_version" ? taken() : problem;
    });
    return [reply, "explore", { node: reply.id }];
  }
  const fields = [
    field(
      t("Name"),
      slug,
      t("A name with a folder, such as people/Ana or projects/Atlas, makes a person or a project."),
    ),
    field(t("The text, in Markdown"), text, t("Name another page in [[double brackets]] to link to it.")),
  ];
  return { fields, save };
}

function gene({ task }, scope) {
  const { element, read, trial } = geneForm({ signals: task && [task] }, { task, scope });
  async function save() {
    const typed = read();
    await checkFree("genes", typed.name);
    const broken = (await trial()).findings.find(({ code }) => code === "missing");
    if (broken) throw refusal(broken.message);
    const [reply] = (await api.post("genes", { genes: [typed], scope: scope() })).genes;
    // The task may be on the list of those that wait for a gene. This case takes its place.
    if (task && !reply.proposal && (await api.all("cases")).cases.some((each) => each.task === task))
      await api.post("cases", { cases: [{ task, expected: [reply.name] }] });
    return [reply, "try", { task: task || typed.signals[0] }];
  }
  return { fields: element, save };
}

function route({ task }, scope) {
  const name = h("input", { required: true, placeholder: t("Release") });
  const [signals, loads] = [textBox(task, { required: true }), textBox("", { required: true })];
  async function save() {
    const typed = { name: name.value, signals: linesOf(signals), loads: linesOf(loads) };
    await checkFree("routes", typed.name);
    for (const node of typed.loads)
      await api.get("node", { node, versions: 0 }).catch((problem) => {
        if (problem.status !== 404) throw problem;
        throw refusal(t("There is no document called {node}. Check the name, or add the page first.", { node }));
      });
    const [reply] = (await api.post("routes", { routes: [typed], scope: scope() })).routes;
    return [reply, "try", { task: task || typed.signals[0] }];
  }
  const fields = [
    field(t("Name"), name),
    field(t("Signals"), signals, t("One on each line, as you would put the task. Three or more work best.")),
    field(t("Documents to load"), loads, t("The name of one page, crystal or skill on each line.")),
  ];
  return { fields, save };
}

/** Saving under a name that is in use would replace what has it. */
async function checkFree(kind, name) {
  const bare = (text) =>
    text
      .normalize("NFKD")
      .toLowerCase()
      .replace(/[^\p{L}\p{N}]/gu, "");
  if ((await api.all(kind))[kind].some((each) => bare(each.name) === bare(name))) throw taken();
}

const taken = () => refusal(t("That name is in use. Choose another, or find it on Home and edit it."));
