// Buttons that call the server.

import { get, Problem } from "./api.js";
import { h, patch } from "./dom.js";
import { poll } from "./live.js";
import { failure, notice } from "./parts.js";

/**
 * A button that shows that it is working, and puts a failure in `errors`. It is not disabled
 * meanwhile, which would take the keyboard's focus away.
 * @param {string} label @param {Element} errors @param {() => Promise<unknown>} work
 */
export function action(label, errors, work) {
  const button = h("button", { type: "button" }, label);
  button.onclick = (event) => isSingle(event) && busy(button, errors, work);
  return button;
}

/** The second half of a double click may land on another button than the first. @param {UIEvent} click */
export function isSingle(click) {
  return click.detail < 2;
}

/** @param {Element} button @param {Element} errors @param {() => Promise<unknown>} work */
export async function busy(button, errors, work) {
  if (button.ariaBusy) return;
  button.ariaBusy = "true";
  await attempt(errors, work);
  button.ariaBusy = null;
}

/** Puts a failure of `work` in `errors`. @param {Element} errors @param {() => Promise<unknown>} work */
export async function attempt(errors, work) {
  patch(errors);
  try {
    await work();
  } catch (error) {
    const banner = failure(error);
    errors.replaceChildren(banner);
    errors.scrollIntoView({ block: "nearest" });
    if (error instanceof Problem && error.status === 0) withdrawOnReturn(banner);
  }
}

/** A banner about a server that does not answer must go when it does. @param {Element} banner */
function withdrawOnReturn(banner) {
  const done = new AbortController();
  poll(done.signal, h("div"), async () => {
    if (banner.isConnected) await get("/hive");
    banner.replaceWith(notice("busy", "That got no reply, but the server is back. Try it again."));
    done.abort();
  });
}
