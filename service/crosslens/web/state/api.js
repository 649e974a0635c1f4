// Calls the REST API, with the key if there is one. An error's message can be shown to the user as it is.

import { plain } from "../words.js";
import { COLLECTION } from "./address.js";
import { set, state } from "./store.js";

const KEY = "crosslens-key", RETRIES_WHEN_BUSY = 5;
export const AT_ONCE = 25; // So many ids fit into a URL.
const CAUSES = {
  0: "The server doesn't answer. Check that Crosslens is running.",
  401: "The server refused the key.",
  404: "That photo or its file is no longer there. It was deleted, or its folder is offline.",
  412: "Somebody else changed it at the same time. Try again.",
  429: "The server is too busy. Try again in a moment.",
};

export const key = {
  get: () => localStorage.getItem(KEY) ?? "",
  set: (value) => localStorage.setItem(KEY, value),
};

/** Parses JSON. A whole number that is too large for JavaScript, such as an id, keeps its digits. */
export const parse = (text) => JSON.parse(text, (_, value, context) =>
  (Number.isSafeInteger(value) || !/^-?\d+$/.test(context?.source) ? value : JSON.rawJSON(context.source)));

function causeOf(status, detail = "") {
  const [, collection] = detail.match(/^There is no collection '(.*)'\. `/) ?? [];
  if (collection != null) return { message: `There is no collection “${collection}”.`, isOfCollection: true };
  if (detail.startsWith("This key has several collections")) return { message: "Choose a collection.", isOfCollection: true };
  if (detail.startsWith("No key has")) return { message: "That key is no longer there." };
  return { message: CAUSES[status] ?? (detail && status !== 500 ? plain(detail) : "Something went wrong on the server. Try again.") };
}

export const failure = (status, detail) => Object.assign(new Error(), causeOf(status, detail), { status, detail });

function inCollection(path) {
  if (COLLECTION === null || /[?&]collection=/.test(path)) return path;
  return `${path}${path.includes("?") ? "&" : "?"}collection=${encodeURIComponent(COLLECTION)}`;
}

const unanswered = (options) => (error) => {
  throw options?.signal?.aborted ? error : failure(0);
};

async function request(path, { json, etag, apiKey = key.get(), ...options } = {}) {
  const headers = {
    ...(apiKey && { Authorization: `Bearer ${apiKey}` }),
    ...(json && { "Content-Type": "application/json" }),
    ...(etag && { "If-Match": etag }),
  };
  const body = json ? JSON.stringify(json) : options.body;
  for (let retries = RETRIES_WHEN_BUSY; ; retries--) {
    const response = await fetch(inCollection(path), { method: body ? "POST" : "GET", ...options, body, headers }).catch(unanswered(options));
    if (response.ok) return response;
    if (response.status !== 429 || !retries) {
      const problem = await response.json().catch(() => null); // A proxy's error page isn't JSON.
      throw failure(problem || response.status < 502 ? response.status : 0, problem?.detail);
    }
    set({ isBusy: true });
    await new Promise((resolve) => setTimeout(resolve, 1000));
    set({ isBusy: false });
  }
}

const call = async (path, options) => parse(await (await request(path, options)).text().catch(unanswered(options)));
const imagePath = (id) => `v1/images/${encodeURIComponent(id)}`;
const collectionPath = (name) => `v1/collections/${encodeURIComponent(name)}`;
const binPath = (id) => `v1/bin/${encodeURIComponent(id)}`;
const presentEntries = (fields) => Object.entries(fields).filter(([, value]) => value != null);
const withQuery = (path, fields) => `${path}?${new URLSearchParams(presentEntries(fields))}`.replace(/\?$/, "");

function form(fields) {
  const data = new FormData();
  for (const [name, value] of presentEntries(fields)) {
    data.append(name, value instanceof Blob || typeof value === "string" ? value : JSON.stringify(value));
  }
  return data;
}

/** Returns the URL of a `thumbnail`, `preview` or `file`. An <img> can't send a key, so the URL has a token. */
export const pictureUrl = (id, which, fields) =>
  inCollection(withQuery(`${imagePath(id)}/${which}`, { ...fields, token: state.info.picture_token }));

export const info = (options) => call("v1/info", options);
export const search = (json, signal) => call("v1/search", { json, signal });
export const suggestions = async (query, signal) => (await call(withQuery("v1/suggestions", { query }), { signal })).items;
export const searchByImage = (fields, signal) => call("v1/search/image", { body: form(fields), signal });
export const image = (id, signal) => call(imagePath(id), { signal });
export const images = async (ids) =>
  (await firstOf(ids.length, (page) => call(withQuery("v1/images", { filter: JSON.stringify({ id: { $in: ids } }), ...page, videos: true })))).items;
export const duplicates = (fields, signal) => call(withQuery("v1/duplicates", fields), { signal });
export const sources = async (signal) => (await call("v1/sources", { signal })).items;
export const sourceFiles = (name, fields, signal) =>
  call(withQuery(`v1/sources/${encodeURIComponent(name)}/failures`, fields), { signal });
export const archive = async (ids) => (await request("v1/export", { json: { filter: { id: { $in: ids } } } })).blob().catch(unanswered());

export const upload = async (file) => (await request("v1/images", { body: form({ file }) })).status === 201;
/** Writes only if the image is still as it was read. */
export const patchImage = ({ id, etag }, json, bin) => call(withQuery(imagePath(id), { bin }), { method: "PATCH", json, etag });
export const keep = (id, others) => call(`v1/duplicates/${encodeURIComponent(id)}/keep`, { json: { others } });
export const batch = async (lines) =>
  (lines.length ? (await call("v1/batch", { body: form({ manifest: new Blob(lines.map((line) => `${JSON.stringify(line)}\n`)) }) })).results : []);

export const bin = (fields, signal) => call(withQuery("v1/bin", fields), { signal });
export const binThumbnailUrl = ({ id, entry }) =>
  inCollection(withQuery(`${binPath(id)}/thumbnail`, { entry, token: state.info.picture_token }));
export const restore = ({ id, entry }, newIds) => call(withQuery(`${binPath(id)}/restore`, { entry, new_ids: newIds }), { method: "POST" });
export const emptyBin = ({ entry }) => call(withQuery("v1/bin", { up_to: entry }), { method: "DELETE" });

export const collectionNames = async (signal) =>
  (await firstOf(Infinity, (page) => call(withQuery("v1/collections", page), { signal }))).items.map(({ name }) => name);
export const collection = (name, signal) => call(collectionPath(name), { signal });
/** Tells whether the collection is new. */
export const putCollection = async (name, json) => (await request(collectionPath(name), { method: "PUT", json })).status === 201;
/** Tells whether all of its data has been erased already. */
export const deleteCollection = async (name) => (await request(collectionPath(name), { method: "DELETE" })).status === 204;
export const keys = async (ended, signal) => (await call(withQuery("v1/keys", { ended }), { signal })).items;
export const issueKey = (json) => call("v1/keys", { json });
export const revokeKey = (id, cascade) => request(withQuery(`v1/keys/${encodeURIComponent(id)}`, { cascade }), { method: "DELETE" });

export const chunksOf = (items) =>
  Array.from({ length: Math.ceil(items.length / AT_ONCE) }, (_, index) => items.slice(index * AT_ONCE, (index + 1) * AT_ONCE));

/** Returns the last page of a listing, but with the first `count` items. `pageAt` fetches the page at a cursor. */
export async function firstOf(count, pageAt) {
  const items = [];
  let page;
  do {
    page = await pageAt({ cursor: page?.next_cursor, limit: Math.min(1000, count - items.length) });
    items.push(...page.items);
  } while (page.next_cursor && items.length < count);
  return { ...page, items, hasMore: Boolean(page.next_cursor) };
}
