// Proposes CSS selectors for the elements of a page.

/** Classes and ids with these look generated or numbered, and would differ on the next page. */
const UNSTEADY = /\d{2}|^(css|sc|jsx)-|^(active|selected|current|odd|even|first|last)$/;

/** @param {Element} element */
function classes(element) {
  return [...element.classList].filter((name) => !UNSTEADY.test(name));
}

/** The ways to name an element by itself, the likeliest to last first. @param {Element} element */
function names(element, own = classes(element)) {
  const tag = CSS.escape(element.localName);
  const byClass = own.slice(0, 4).map((name) => `.${CSS.escape(name)}`);
  const byId = element.id && !UNSTEADY.test(element.id) ? [`#${CSS.escape(element.id)}`] : [];
  return [...byId, ...byClass, ...byClass.map((name) => tag + name), tag];
}

/** Its parent first, and without `root`. @param {Element} element @param {Element} root */
function ancestors(element, root) {
  const found = [];
  for (let at = element.parentElement; at && at !== root; at = at.parentElement) found.push(at);
  return found;
}

/**
 * A selector that finds `element`, and nothing else, inside `root`.
 * @param {Element} element @param {Element} root @returns {string}
 */
export function selectorOf(element, root) {
  if (element === root) return ":scope";
  const [own, above] = [names(element), ancestors(element, root).slice(0, 6)];
  const within = above.flatMap((it) => names(it)).flatMap((it) => own.map((one) => `${it} ${one}`));
  const isAlone = (/** @type {string} */ it) => root.querySelectorAll(it).length === 1;
  const named = [...own, ...within].find(isAlone);
  if (named) return named;
  const parent = element.parentElement ?? root;
  const place = [...parent.children].filter((it) => it.localName === element.localName);
  const step = `${CSS.escape(element.localName)}:nth-of-type(${place.indexOf(element) + 1})`;
  return parent === root && isAlone(step) ? step : `${selectorOf(parent, root)} > ${step}`;
}

/**
 * If two elements are the same part of two items: a selector of all the items, and the first's item.
 * @param {Element} one @param {Element} other @param {Element} root
 */
export function itemsOf(one, other, root) {
  const shared = (/** @type {Element} */ a, /** @type {Element} */ b) =>
    classes(a).filter((name) => b.classList.contains(name));
  const areAlike = (/** @type {Element} */ a, /** @type {Element} */ b) =>
    a.localName === b.localName &&
    (shared(a, b).length || !classes(a).length || !classes(b).length);
  if (!areAlike(one, other) || one.contains(other) || other.contains(one)) return undefined;

  // An item is the largest element that is not itself a list, as a row of a grid would be.
  const isOneOfMany = (/** @type {Element} */ it) =>
    ["li", "tr"].includes(it.localName) ||
    [...(it.parentElement?.children ?? [])].some(
      (next) => next !== it && next.localName === it.localName && shared(it, next).length > 0,
    );
  let [item, twin] = [one, other];
  while (item.parentElement && twin.parentElement && item.parentElement !== twin.parentElement) {
    const [up, twinUp] = [item.parentElement, twin.parentElement];
    if (!areAlike(up, twinUp) || up.contains(twin)) break;
    // A value that has no parts is no item, however many like it stand beside it.
    const mayBeItem = item !== one || item.localName === "li";
    if (mayBeItem && isOneOfMany(item) && up.localName !== "tr") break;
    [item, twin] = [up, twinUp];
  }

  const path = (/** @type {Element} */ it) =>
    ancestors(it, root)
      .map((up) => up.localName)
      .join();
  const list = ancestors(item, root).find((it) => it.contains(twin)) ?? root;
  const own = names(item, shared(item, twin)).filter((name) => !name.startsWith("#"));
  const inList = list === root ? "" : selectorOf(list, root);
  const joint = item.parentElement === list && inList ? " > " : " ";
  const candidates = [...own, ...own.map((name) => (inList + joint + name).trim())];
  const findsOnlyItems = (/** @type {string} */ it) =>
    [...root.querySelectorAll(it)].every((found) => path(found) === path(item));
  return { each: candidates.find(findsOnlyItems) ?? candidates.at(-1) ?? "", item };
}

/** A name for the field that an element would give. @param {Element} element */
export function fieldName(element) {
  const byTag = { h1: "title", h2: "title", h3: "title", img: "image", a: "link" };
  const name = classes(element).at(-1) ?? Object(byTag)[element.localName] ?? "text";
  return name.replace(/\W+/g, "_");
}
