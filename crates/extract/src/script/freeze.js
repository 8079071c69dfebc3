/** What would keep state where freezing does not reach, or tell of the machine. */
const REMOVED = /** @type {[object, string[]][]} */ ([
  [globalThis, ["Atomics", "FinalizationRegistry", "SharedArrayBuffer", "WeakRef", "performance"]],
  [Error, ["prepareStackTrace", "stackTraceLimit"]],
  [Iterator, ["concat", "zip", "zipKeyed"]],
]);

/** One of each kind of value whose prototype no global leads to. */
const SPECIMENS = [
  async () => {},
  function* () {},
  async function* () {},
  [].values(),
  [].values().drop(0),
  new Map().values(),
  new Set().values(),
  ""[Symbol.iterator](),
  "".matchAll(/./g),
  Iterator.from({ next: () => ({ done: true, value: undefined }) }),
];

/**
 * Freezes all that two pages could share: the built-in objects, and `ours`.
 * @param {object[]} ours
 */
export default function freeze(...ours) {
  for (const [owner, names] of REMOVED) {
    for (const name of names) Reflect.deleteProperty(owner, name);
  }
  const reached = new Set([globalThis, ...SPECIMENS, ...ours]);
  /** @param {any} value */
  const reach = (value) => {
    if (Object(value) === value) reached.add(value);
  };
  for (const object of reached) {
    const isOverridden =
      object === Object.prototype ||
      object === Function.prototype ||
      object === Error.prototype ||
      object instanceof Error;
    for (const key of Reflect.ownKeys(object)) {
      const { value, writable, get, set } = Reflect.getOwnPropertyDescriptor(object, key) ?? {};
      reach(value ?? get);
      reach(set);
      if (isOverridden && writable) allowOverride(object, key, value).forEach(reach);
    }
    reach(Object.getPrototypeOf(object));
    Object.freeze(object);
  }
}

/**
 * A frozen property forbids assigning to its name on every heir, as in `counts.constructor = 1` or
 * `this.name = "MyError"`. A setter does not. Returns the new accessors.
 * @param {object} prototype
 * @param {PropertyKey} key
 * @param {unknown} value
 */
function allowOverride(prototype, key, value) {
  const accessors = {
    get: () => value,
    /** @param {unknown} own */
    set(own) {
      const property = { value: own, writable: true, enumerable: true, configurable: true };
      Object.defineProperty(this, key, property);
    },
  };
  Object.defineProperty(prototype, key, accessors);
  return Object.values(accessors);
}
