// Asks for the root's credentials, when signatures are checked.

import { get, useCredentials } from "../api.js";
import { h } from "../dom.js";
import { card, code, field, form, inset, page, submitButton } from "../parts.js";
import { refresh } from "../place.js";

async function signIn({ accessKey, secret }) {
  useCredentials(accessKey.trim(), secret);
  await get("console/server");
  refresh();
}

export function signInView() {
  const fields = form(
    signIn,
    field(
      "Access key ID",
      h("input", { name: "accessKey", required: true, pattern: "[ -~]+", autofocus: true, autocomplete: "username" }),
    ),
    field("Secret access key", h("input", { name: "secret", type: "password", required: true, autocomplete: "off" })),
    submitButton("Sign in"),
  );
  const where = [
    "They are ",
    code("FLOCI_AUTH_ROOT_ACCESS_KEY_ID"),
    " and ",
    code("FLOCI_AUTH_ROOT_SECRET_ACCESS_KEY"),
    ".",
  ];
  const note = h("footer", where, " The secret is neither sent nor stored, so a reload asks again.");
  const heading = { title: "Sign in", lede: "This server checks signatures." };
  return h("div", { class: "narrow" }, page(heading, card({ title: "The root's credentials" }, inset(fields), note)));
}
