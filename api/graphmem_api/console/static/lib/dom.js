// The one way in which elements are made. A string is always text: nothing here parses markup.

const SVG = "http://www.w3.org/2000/svg";

/** `h("a.brand", { href }, "text", child)`. The attributes are optional, and children may be nested lists or falsy. */
export function h(selector, ...content) {
  const [tag, ...classes] = selector.split(".");
  return build(document.createElement(tag), classes, content);
}

export function svg(selector, ...content) {
  const [tag, ...classes] = selector.split(".");
  return build(document.createElementNS(SVG, tag), classes, content);
}

export function fill(element, ...children) {
  element.replaceChildren();
  for (const child of children.flat(Infinity)) if (child || child === 0) element.append(child);
  return element;
}

function build(element, classes, content) {
  const attributes = content[0]?.constructor === Object ? content.shift() : {};
  element.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes)) set(element, name, value);
  const language = languageOf(
    content
      .flat(Infinity)
      .filter((child) => typeof child === "string")
      .join(""),
  );
  if (language && !attributes.lang) element.setAttribute("lang", language);
  return fill(element, content);
}

function set(element, name, value) {
  if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
  else if (name.startsWith("--")) element.style.setProperty(name, value);
  else if (name.startsWith("aria-") && value != null) element.setAttribute(name, value);
  else if (value != null && value !== false) element.setAttribute(name, value === true ? "" : value);
}

/** The same character is drawn differently in Chinese and Japanese, and a browser goes by `lang`. */
function languageOf(text) {
  if (/[\p{sc=Hiragana}\p{sc=Katakana}]/u.test(text)) return "ja";
  return /\p{sc=Han}/u.test(text) ? "zh-Hans" : null;
}
