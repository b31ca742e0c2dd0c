// Light or dark, and English or Chinese. Each follows the browser until it is chosen.

import { language, switchLanguage, t } from "../lib/i18n.js";
import { iconButton } from "./actions.js";

const system = () => (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");

export function applyTheme() {
  document.documentElement.style.colorScheme = localStorage.getItem("graphmem.theme") ?? "";
  dispatchEvent(new Event("graphmem:theme"));
}

export function themeButton() {
  return iconButton("theme", t("Light or dark"), () => {
    const theme = (localStorage.getItem("graphmem.theme") ?? system()) === "dark" ? "light" : "dark";
    if (theme === system()) localStorage.removeItem("graphmem.theme");
    else localStorage.setItem("graphmem.theme", theme);
    applyTheme();
  });
}

export const languageButton = () => iconButton("language", language === "en" ? "中文" : "English", switchLanguage);
