// Stored Markdown as elements. Marked only cuts it into tokens: HTML in it stays text, and no image is fetched.

import { Marked } from "../vendor/marked/marked.js";
import { h } from "./dom.js";
import { t } from "./i18n.js";

const LONGEST = 50_000;
const FRONT_MATTER = /^\uFEFF?---\n(.*?)\n---(?:\n|$)/s;
const ORNAMENT = /^[^\p{L}\p{N}]*/u;
const ENTITIES = { amp: "&", lt: "<", gt: ">", quot: '"', apos: "'", nbsp: "\u00a0", mdash: "—", ndash: "–" };

const wikilink = {
  name: "wikilink",
  level: "inline",
  start: (text) => text.match(/!?\[\[/)?.index,
  tokenizer(text) {
    const [raw, target, label] = text.match(/^!?\[\[([^[\]|\n]+?)(?:\\?\|([^[\]\n]*))?\]\]/) ?? [];
    return raw && { type: "wikilink", raw, target, label: label || target };
  },
};
const marked = new Marked({ extensions: [wikilink] });

/** `linkToPage` gives the address of a page by its name. A first heading that repeats `title` is left out. */
export function markdown(text, { linkToPage, title }) {
  const [fence = "", frontMatter] = text.match(FRONT_MATTER) ?? [];
  const body = text.slice(fence.length);
  const tokens = lex(body.slice(0, LONGEST)).filter((token) => token.type !== "space");
  if (tokens[0]?.type === "heading" && tokens[0].text.replace(ORNAMENT, "") === title.replace(ORNAMENT, ""))
    tokens.shift();
  return h(
    "div.prose",
    frontMatter && properties(frontMatter),
    tokens.map((token) => render(token, linkToPage)),
    body.length > LONGEST && h("p.muted", t("This is the start of a long page. Edit it to see all.")),
  );
}

function lex(text) {
  try {
    return marked.lexer(text);
  } catch {
    return [{ type: "code", text }]; // nested too deep
  }
}

function properties(yaml) {
  const entries = yaml
    .slice(0, 5000)
    .split(/\n(?=\S+:)/)
    .map((entry) => entry.match(/^([^:]*):?\s*(.*)/s));
  const bare = (value) => value.replace(/^\[([^[\]]*)\]$|^"([^"]*)"$/, "$1$2");
  const rows = entries
    .filter(([, name]) => name !== "title")
    .map(([, name, value]) => [h("dt", name), h("dd", bare(value))]);
  return rows.length > 0 && h("dl.properties", rows);
}

function render(token, linkToPage) {
  const inside = (parent = token) => parent.tokens.map((child) => render(child, linkToPage));
  switch (token.type) {
    case "heading":
      return h(`h${Math.min(token.depth + 2, 6)}`, inside());
    case "paragraph":
      return h("p", { dir: "auto" }, inside());
    case "blockquote":
    case "strong":
    case "em":
    case "del":
      return h(token.type, inside());
    case "br":
    case "hr":
      return h(token.type);
    case "code":
      return h("pre", { tabindex: 0 }, h("code", token.text));
    case "codespan":
      return h("code", token.text);
    case "list":
      return h(
        token.ordered ? "ol" : "ul",
        { start: token.start || null },
        token.items.map((item) => h("li", inside(item))),
      );
    case "checkbox":
      return h("input", { type: "checkbox", disabled: true, checked: token.checked });
    case "table": {
      const row = (tag, cells) =>
        h(
          "tr",
          cells.map((cell) => h(tag, { "--align": cell.align }, inside(cell))),
        );
      return h(
        "div.scrolls",
        h(
          "table",
          row("th", token.header),
          token.rows.map((cells) => row("td", cells)),
        ),
      );
    }
    case "wikilink":
      return pageLink(token.target, token.label, linkToPage);
    case "link":
      return link(token.href, inside(), linkToPage);
    case "image":
      return h("span.image", { title: token.href }, t("image: {name}", { name: token.text || token.href }));
    case "html":
      return h(token.block ? "pre.markup" : "span.markup", token.raw.trimEnd());
    case "escape":
      return token.text;
    case "text":
      return token.tokens ? inside() : words(token.text);
    default:
      return null;
  }
}

function words(text) {
  const plain = text.replace(/&(?:#(\d{1,5})|(\w+));/g, (entity, code, name) =>
    code ? String.fromCodePoint(code) : Object.hasOwn(ENTITIES, name) ? ENTITIES[name] : entity,
  );
  return plain.replace(/(?<=[\p{sc=Han}，。；：、])\n(?=\p{sc=Han})/gu, ""); // Chinese has no space for a line's end
}

/** The web and mail open apart from the console, a path means a page, and any other scheme is no link. */
function link(href, label, linkToPage) {
  if (/^(https?:\/\/|mailto:)/i.test(href)) {
    return h("a.external", { href, title: href, target: "_blank", rel: "noopener noreferrer nofollow" }, label);
  }
  return /^([^/]*:|\/\/)/.test(href) ? label : pageLink(decoded(href), label, linkToPage);
}

function pageLink(target, label, linkToPage) {
  const name = target
    .split("#")[0]
    .trim()
    .replace(/^(\.*\/)+|\.md$/g, "");
  return name ? h("a", { href: linkToPage(name) }, label) : label;
}

function decoded(path) {
  try {
    return decodeURIComponent(path);
  } catch {
    return path;
  }
}
