// The part of the address after `#`. It only ever chooses what is shown, since any site may link to it.

export function route() {
  const [path = "", search] = location.hash.slice(2).split(/\?(.*)/);
  const [section, id = "", tab = ""] = path.split("/");
  return { section: section || "jobs", id, tab, query: new URLSearchParams(search) };
}

/** @param {string} id @param {string} tab @param {Record<string, string>} query */
export function jobLink(id, tab = "", query = {}) {
  const search = new URLSearchParams(Object.entries(query).filter(([, value]) => value));
  return `#/jobs/${id}${tab && `/${tab}`}${search.size ? `?${search}` : ""}`;
}
