// The interface in English or Chinese. The English text is the key.

import chinese from "./zh.js";

const wanted = stored() ?? navigator.language;
export const language = wanted.startsWith("zh") ? "zh-Hans" : "en";

/** `t("{n} node|{n} nodes", { n })`: the form before the bar is for one. */
export function t(text, values = {}) {
  const [one, many = one] = (language === "en" ? text : (chinese[text] ?? text)).split("|");
  return (values.n === 1 ? one : many).replace(/\{(\w+)\}/g, (_, name) => values[name].toLocaleString(language));
}

export function switchLanguage() {
  localStorage.setItem("graphmem.language", language === "en" ? "zh" : "en");
  location.reload();
}

/** A page that was saved as a file may have no storage. */
function stored() {
  try {
    return localStorage.getItem("graphmem.language");
  } catch {
    return null;
  }
}
