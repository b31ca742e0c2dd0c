// What one sees without a sign-in.

import { session } from "./api.js";
import { h } from "./lib/dom.js";
import { t } from "./lib/i18n.js";
import { logo } from "./lib/icons.js";
import { form } from "./parts/actions.js";
import { languageButton, themeButton } from "./parts/preferences.js";
import { callout } from "./parts/states.js";

export function signInPage(problem) {
  const token = h("input", {
    type: "password",
    required: true,
    pattern: "\\s*[!-~]+\\s*",
    placeholder: "gm_…",
    autocomplete: "off",
  });
  return h(
    "main.sign-in",
    h(
      "div.card.stack",
      logo(),
      h("h1", t("Sign in to graphmem")),
      problem && callout("warn", problem.message),
      h("p.muted", t("On the machine where the brain runs, this opens a link that signs you in:")),
      h("pre.command", "graphmem console"),
      h("p.or", t("or")),
      form(
        () => session.signInWithToken(token.value.trim()),
        h("label.field", h("span", t("Paste a token")), token),
        h("button.button.primary", t("Sign in")),
      ),
    ),
    h("div.row", languageButton(), themeButton()),
  );
}
