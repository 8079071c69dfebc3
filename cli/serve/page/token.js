// The server's API token: asked for when a call is refused, and kept until the tab is closed.

import { openDialog } from "./dialog.js";
import { form, h } from "./dom.js";
import { field, notice } from "./parts.js";

const KEY = "honeybee-token";

/** @type {Promise<void> | undefined} Calls that are refused together share one question. */
let asking;

export function token() {
  return sessionStorage.getItem(KEY);
}

export function askForToken() {
  asking ??= new Promise((resolve) => {
    const input = h("input", {
      type: "password",
      required: true,
      autofocus: true,
      pattern: "[ -~]+",
      autocomplete: "current-password",
    });
    const submit = () => {
      sessionStorage.setItem(KEY, input.value.trim());
      dialog.close();
    };
    const dialog = openDialog(
      { "aria-label": "This hive needs a token", closedby: "none" },
      form(
        { class: "stack" },
        submit,
        h("h2", {}, "This hive needs a token"),
        token() && notice("bad", "That is not the server's token."),
        field("Token", input, "The value of HONEYBEE_API_TOKEN where honeybee serve runs."),
        h("button", { class: "primary" }, "Open the hive"),
      ),
    );
    dialog.addEventListener("close", () => {
      asking = undefined;
      resolve();
    });
  });
  return asking;
}
