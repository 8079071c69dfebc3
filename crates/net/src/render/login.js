// Fills in a login form as a visitor would, or says what has become of it.

const MAX_STORAGE = 1 << 20;

/** @param {{ values: [string, string][], submits: boolean }} order */
// biome-ignore lint/correctness/noUnusedVariables: the tab calls it.
function main({ values, submits }) {
  const inputs = /** @type {HTMLInputElement[]} */ (visible("input, textarea, select"));
  const fields = values.map(
    ([name]) =>
      inputs.find((input) => input.name === name) ?? inputs.find((input) => input.id === name),
  );
  if (!submits) return { login: verdict(fields.filter((field) => field !== undefined)) };
  if (!fields.every((field) => field !== undefined)) {
    return { login: { no_form: inputs.map((input) => input.name || input.id).filter(Boolean) } };
  }
  for (const [position, field] of fields.entries()) {
    field.focus();
    if (field.type === "checkbox") field.checked = true;
    else field.value = values[position]?.[1] ?? "";
    for (const type of ["input", "change"])
      field.dispatchEvent(new Event(type, { bubbles: true, composed: true }));
  }
  // Later, so that the page has enabled its button, and so that this returns before the page goes.
  const last = fields.findLast((field) => field.type === "password") ?? fields.at(-1);
  setTimeout(() => last && submit(last), 100);
  return "submitted";
}

/** @param {HTMLInputElement} field */
function submit(field) {
  const isAfter = (/** @type {Element} */ button) =>
    field.compareDocumentPosition(button) & Node.DOCUMENT_POSITION_FOLLOWING;
  const buttons = visible("button, [type=submit], [role=button]").filter(isAfter);
  const own = buttons.filter((button) => !field.form || field.form.contains(button));
  const isLogin = (/** @type {HTMLElement} */ button) =>
    /log ?[io]n|sign ?in|submit|continue/i.test(button.textContent);
  const submits = field.form
    ? own.find((button) => button.matches("[type=submit], button:not([type])"))
    : undefined;
  const button = submits ?? own.find(isLogin) ?? (field.form ? undefined : own[0]);
  if (button) button.click();
  else if (field.form) field.form.requestSubmit();
  else field.dispatchEvent(new KeyboardEvent("keydown", { key: "Enter", bubbles: true }));
}

/** @param {HTMLInputElement[]} left The given fields that the page still shows. */
function verdict(left) {
  if (visible("[autocomplete=one-time-code]").length) return "asks_for_code";
  if (left.some((field) => field.type === "password")) {
    const alerts = visible("[role=alert], [class*=error i]").map((alert) =>
      alert.textContent.trim(),
    );
    return { rejected: alerts.find(Boolean)?.slice(0, 1000) ?? "" };
  }
  const copy = (/** @type {Storage} */ storage) =>
    JSON.stringify(storage).length > MAX_STORAGE ? {} : { ...storage };
  return {
    accepted: { origin: location.origin, local: copy(localStorage), session: copy(sessionStorage) },
  };
}
