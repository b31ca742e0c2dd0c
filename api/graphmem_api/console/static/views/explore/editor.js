// Editing a node. What is typed outlives a reload, a lapsed sign-in and someone else's write.

import { api } from "../../api.js";
import { fill, h } from "../../lib/dom.js";
import { t } from "../../lib/i18n.js";
import { button, dialog, form, written } from "../../parts/actions.js";
import { difference } from "../../parts/difference.js";
import { callout } from "../../parts/states.js";

const draftKey = ({ id }) => `graphmem.draft.${id}`;
export const hasDraft = (node) => draftKey(node) in sessionStorage;

export function editor(node, done) {
  const draft = JSON.parse(sessionStorage.getItem(draftKey(node))) ?? { version: node.version, text: node.content };
  const base = node.history.find(({ version }) => version === draft.version)?.content ?? "";
  const text = h(
    "textarea.source",
    { "aria-label": t("The text, in Markdown"), spellcheck: "false", oninput: keep, onkeydown: press },
    draft.text,
  );
  const [clash, submit] = [h("div.trouble"), h("button.button.primary", t("Save"))];
  let expected = draft.version;

  function keep() {
    try {
      sessionStorage.setItem(draftKey(node), JSON.stringify({ ...draft, text: text.value }));
    } catch {
      sessionStorage.removeItem(draftKey(node)); // too long to keep, and an older draft would mislead
    }
  }

  function press(event) {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) text.form.requestSubmit();
  }

  function finish() {
    sessionStorage.removeItem(draftKey(node));
    if (text.isConnected) done();
  }

  async function discard() {
    const body = difference(base, text.value);
    const question = { title: t("Discard your edit?"), body, verb: t("Discard"), danger: true };
    if (text.value === base || (await dialog(question))) finish();
  }

  async function save() {
    text.readOnly = true; // what was typed while it is sent would be in neither the brain nor the draft
    try {
      const { version } = await api.put("node", { node: node.id, content: text.value, expect_version: expected });
      written(t("Saved as version {version}.", { version }));
      finish();
    } catch (problem) {
      if (problem.code !== "stale_version") throw problem;
      const { version, author, content } = problem.current;
      const message = t(
        "{author} changed this while you were editing. Your text is below: work their change into it, then save again.",
        { author },
      );
      fill(clash, callout("warn", message, difference(base, content))).scrollIntoView({ block: "nearest" });
      fill(submit, t("Save over version {version}", { version }));
      expected = version;
    } finally {
      text.readOnly = false;
    }
  }

  requestAnimationFrame(() => text.focus({ preventScroll: true }));
  return form(save, clash, text, h("div.row.end", button("", t("Discard"), discard), submit));
}
