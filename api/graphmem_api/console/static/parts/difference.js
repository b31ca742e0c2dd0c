// Two texts, with what was removed and added marked, and long unchanged stretches folded.

import { diffLines } from "../lib/diff.js";
import { h } from "../lib/dom.js";
import { t } from "../lib/i18n.js";
import { paged } from "./states.js";

const CONTEXT = 3;
const TAGS = { same: "span", removed: "del", added: "ins" };

export function difference(before, after) {
  const lines = diffLines(before, after);
  const near = (n) => lines.slice(Math.max(n - CONTEXT, 0), n + CONTEXT + 1).some(({ change }) => change !== "same");
  const rows = lines.flatMap((line, n) => (near(n) ? [line] : n === 0 || near(n - 1) ? [null] : []));
  return rows.some(Boolean) ? h("div.diff", paged("div", rows, row, 300)) : h("p.muted", t("The text is the same."));
}

/** What is judged must be what is there, so characters that hide or reorder text are shown as �. */
export const exposed = (text) =>
  text.replace(/[^\P{Cc}\n\t]|[\u200b\u202a-\u202e\u2066-\u2069\u{e0000}-\u{e007f}]/gu, "\ufffd");

function row(line) {
  if (!line) return h("span.line.fold", "⋯");
  const parts = line.parts.map(({ change, text }) => (change === "same" ? exposed(text) : h("mark", exposed(text))));
  return h(`${TAGS[line.change]}.line`, parts);
}
