/** Makes UTC the local time, so that a laptop and a stack read `March 3, 2026` alike. */
export default function useUtc() {
  /** @type {Record<string, any>} */
  const prototype = Date.prototype;
  for (const name of Object.getOwnPropertyNames(prototype)) {
    if (/^[gs]etUTC/.test(name)) prototype[name.replace("UTC", "")] = prototype[name];
  }
  delete prototype.getYear;
  delete prototype.setYear;
  prototype.getTimezoneOffset = () => 0;
  prototype.toString = prototype.toLocaleString = prototype.toUTCString;
  prototype.toDateString = prototype.toLocaleDateString = function () {
    return String(this).replace(/ \S+ GMT$/, "");
  };
  prototype.toTimeString = prototype.toLocaleTimeString = function () {
    return String(this).slice(-12);
  };

  const parseLocally = Date.parse;
  Date.parse = (value) => {
    const text = String(value).trim();
    const iso = /^(\d{4}-\d\d-\d\d)[T ](\d\d:[\d:.]+)(Z|[+-][\d:]+)?$/.exec(text);
    // Of two zones in a text, the engine goes by the later.
    return parseLocally(iso ? `${iso[1]}T${iso[2]}${iso[3] ?? "Z"}` : `UTC ${text}`);
  };

  prototype.constructor = globalThis.Date = new Proxy(Date, {
    apply: () => String(new Date()),
    construct(native, parts, subclass) {
      if (parts.length > 1) parts = [Reflect.apply(native.UTC, native, parts)];
      else if (typeof parts[0] === "string") parts = [native.parse(parts[0])];
      return Reflect.construct(native, parts, subclass);
    },
  });
}
