// Reads and changes the URL, which is the one record of what is searched and shown.

import { set, state } from "./store.js";

const LISTS = ["like", "unlike", "box", "at", "is", "by"];
export const QUERY = ["q", "like", "unlike", "box", "at", "file", "with"];
export const FILTERS = ["when", "country", "city", "source", "folder", "kind", "is", "from", "until", "width", "where"];
export const OPTIONS = ["group", "sort", "relevant", "rerank", "target"];
const PLACE = ["view", "month", "photo", "caption"];
const FIELDS = [...QUERY, ...FILTERS, ...OPTIONS, "by", ...PLACE];
/** The page stays in the collection that it was opened with. Null leaves the choice to the server. */
export const COLLECTION = new URLSearchParams(location.search).get("collection");

export const without = (names) => Object.fromEntries(names.map((name) => [name, ""]));
export const hasAny = (address, names) => names.some((name) => address[name].length);
export const hasExamples = (address) => hasAny(address, ["like", "unlike", "file"]);
export const isSearch = (address) => hasExamples(address) || hasAny(address, ["q", "with"]);

/** Words stand in `with` only beside an example. Without one, they are the query, and show in the search box. */
export const settled = (address) => (hasExamples(address) ? address : { ...address, q: address.q || address.with, with: "", box: [], at: [] });

export function queryString(address, names = FIELDS) {
  const pairs = names.flatMap((name) => [address[name]].flat().filter(Boolean).map((value) => [name, value]));
  return new URLSearchParams(pairs).toString();
}

function read() {
  const params = new URLSearchParams(location.search);
  const valueOf = (name) => (LISTS.includes(name) ? params.getAll(name).filter(Boolean) : params.get(name) ?? "");
  set({ address: settled(Object.fromEntries(FIELDS.map((name) => [name, valueOf(name)]))) });
}

export const linkTo = (changes) =>
  `./?${queryString(settled({ ...state.address, ...changes, collection: COLLECTION }), ["collection", ...FIELDS])}`.replace(/\?$/, "");

/** Changes the address without adding an entry to the history. */
export function amend(changes) {
  history.replaceState(history.state, "", linkTo(changes));
  read();
}

/** Returns the id of this entry of the history. A list keeps a scroll position for each, which Back returns to. */
export const visit = () => history.state?.visit ?? "first";

export function go(changes) {
  const link = linkTo({ ...without(PLACE), ...changes });
  history[link === linkTo({}) ? "replaceState" : "pushState"]({ visit: `${Date.now()}` }, "", link);
  read();
}

export const homeLink = () => linkTo(without(FIELDS));
export const goHome = () => go(without(FIELDS));
export const searchFor = (changes) => go({ ...without(QUERY), ...changes });

export function openPhoto(fields) {
  history.pushState({ visit: visit(), isOverList: true }, "", linkTo(fields));
  read();
}

export function closePhoto() {
  if (!history.state?.isOverList) return amend({ photo: "", caption: "" });
  // Going back takes a moment, in which a second press must not go back again.
  history.replaceState({ visit: visit() }, "");
  history.back();
}

export function followAddress() {
  history.scrollRestoration = "manual";
  addEventListener("popstate", read);
  read();
}
