// What our scripts share: a page's trees, which are its document, open shadow roots and frames.

/** @param {Element} element */
function frameOf(element) {
  if (element.localName !== "iframe" && element.localName !== "frame") return null;
  const frame = /** @type {HTMLIFrameElement & { copy?: Document }} */ (element);
  const inner = frame.contentDocument ?? frame.copy;
  // A frame of another site was not loaded, and has the browser's error page or nothing.
  return inner?.body?.hasChildNodes() && /^(https?|about):/.test(inner.URL) ? inner : null;
}

function trees() {
  /** @type {(Document | ShadowRoot)[]} */
  const found = [document];
  for (const tree of found) {
    for (const element of tree.querySelectorAll("*")) {
      const inner = element.shadowRoot ?? frameOf(element);
      if (inner) found.push(inner);
    }
  }
  return found;
}

/** Those that a visitor can see, in any tree. @param {string} selector */
// biome-ignore lint/correctness/noUnusedVariables: other scripts call it.
function visible(selector) {
  const all = trees().flatMap((tree) => [...tree.querySelectorAll(selector)]);
  return /** @type {HTMLElement[]} */ (all.filter((element) => element.checkVisibility()));
}

/** The page as one tree, as it is shown. It is the document's own element if there is no other tree. */
function flattened() {
  const root = document.documentElement;
  if (root === null || trees().length === 1) return root;
  // In a document with no window, a copy loads nothing and runs nothing.
  const inert = document.implementation.createHTMLDocument();
  const top = /** @type {HTMLElement} */ (inert.importNode(root));
  /** @type {[Node, Element][]} */
  const pending = [[root, top]];
  for (const [from, to] of pending) {
    for (const node of shownChildren(from)) {
      const element = node.nodeType === Node.ELEMENT_NODE ? /** @type {Element} */ (node) : null;
      const isInner = node.getRootNode() !== document;
      if (isInner && /^(script|style|link|base)$/.test(element?.localName ?? "")) continue;
      const copy = to.appendChild(element ? copyOf(element, inert) : inert.importNode(node));
      if (!element) continue;
      pending.push([element, /** @type {Element} */ (copy)]);
      const frame = frameOf(element);
      if (frame) pending.push([frame.body, to.appendChild(inert.createElement("div"))]);
    }
  }
  return top;
}

/** @param {Node} node @returns {Node[]} */
function shownChildren(node) {
  const host = /** @type {Element} */ (node);
  const children = [...(host.shadowRoot ?? host).childNodes];
  return children.flatMap((child) => {
    if (child.nodeName !== "SLOT") return child;
    const assigned = /** @type {HTMLSlotElement} */ (child).assignedNodes({ flatten: true });
    return assigned.length ? assigned : shownChildren(child);
  });
}

/** @param {Element} element @param {Document} inert */
function copyOf(element, inert) {
  // A frameset may hold nothing but frames.
  if (element.localName === "frameset") return inert.createElement("div");
  const copy = inert.importNode(element, element.localName === "template");
  for (const name of element.ownerDocument === document ? [] : ["href", "src"]) {
    const url =
      element.hasAttribute(name) && URL.parse(element.getAttribute(name) ?? "", element.baseURI);
    if (url) copy.setAttribute(name, url.href);
  }
  return copy;
}

/** Whether it matches in the page as fields will see it. @param {string} selector */
// biome-ignore lint/correctness/noUnusedVariables: other scripts call it.
function isMatched(selector) {
  return Boolean(document.querySelector(selector) ?? flattened()?.querySelector(selector));
}

/** Ends once the page has been laid out and its observers have been told. */
// biome-ignore lint/correctness/noUnusedVariables: other scripts call it.
function painted() {
  return new Promise((resolve) => {
    requestAnimationFrame(() => requestAnimationFrame(resolve));
    setTimeout(resolve, 500);
  });
}
