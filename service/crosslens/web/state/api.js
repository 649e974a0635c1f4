// Calls the REST API, with the key if there is one. An error's message can be shown to the user as it is.

import { plain } from "../words.js";
import { COLLECTION } from "./address.js";
import { set, state } from "./store.js";

const KEY = "crosslens-key", RETRIES_WHEN_BUSY = 5;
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

export function failure(status, detail) {
  const isOfCollection = detail?.startsWith("There is no collection");
  const cause = isOfCollection ? `There is no collection “${COLLECTION ?? "default"}”.` : CAUSES[status] ?? (detail && status !== 500 ? plain(detail) : "Something went wrong on the server. Try again.");
  return Object.assign(new Error(cause), { status, detail });
}

function inCollection(path) {
  if (COLLECTION === null || /[?&]collection=/.test(path)) return path;
  return `${path}${path.includes("?") ? "&" : "?"}collection=${encodeURIComponent(COLLECTION)}`;
}

async function request(path, { json, apiKey = key.get(), ...options } = {}) {
  const headers = { ...(apiKey && { Authorization: `Bearer ${apiKey}` }), ...(json && { "Content-Type": "application/json" }) };
  const body = json ? JSON.stringify(json) : options.body;
  for (let retries = RETRIES_WHEN_BUSY; ; retries--) {
    const response = await fetch(inCollection(path), { method: body ? "POST" : "GET", ...options, body, headers }).catch((error) => {
      throw options.signal?.aborted ? error : failure(0);
    });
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

const call = async (path, options) => parse(await (await request(path, options)).text());
const imagePath = (id) => `v1/images/${encodeURIComponent(id)}`;
const textPath = (id) => `v1/texts/${encodeURIComponent(id)}`;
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
  (await call(withQuery("v1/images", { filter: JSON.stringify({ id: { $in: ids } }), limit: ids.length, videos: true }))).items;
export const duplicates = (fields, signal) => call(withQuery("v1/duplicates", fields), { signal });
export const sources = async (signal) => (await call("v1/sources", { signal })).items;
export const sourceFiles = (name, fields, signal) =>
  call(withQuery(`v1/sources/${encodeURIComponent(name)}/failures`, fields), { signal });
export const archive = async (ids) => (await request("v1/export", { json: { filter: { id: { $in: ids } } } })).blob();

export const upload = async (file) => (await request("v1/images", { body: form({ file }) })).status === 201;
export const patchImage = (id, json) => call(imagePath(id), { method: "PATCH", json });
export const binImages = (ids) => call("v1/images/delete?bin=true", { json: { filter: { id: { $in: ids } }, videos: true } });
export const keep = (id, others) => call(`v1/duplicates/${encodeURIComponent(id)}/keep`, { json: { others } });
export const addCaption = (imageId, text) => call("v1/texts", { json: { image_id: imageId, text } });
export const changeCaption = (id, text) => call(textPath(id), { method: "PATCH", json: { text } });
export const binCaption = (id) => request(`${textPath(id)}?bin=true`, { method: "DELETE" });
export const batch = (lines) =>
  call("v1/batch", { body: form({ manifest: new Blob(lines.map((line) => `${JSON.stringify(line)}\n`)) }) });

export const bin = (fields, signal) => call(withQuery("v1/bin", fields), { signal });
export const binThumbnailUrl = ({ id, entry }) =>
  inCollection(withQuery(`${binPath(id)}/thumbnail`, { entry, token: state.info.picture_token }));
export const restore = ({ id, entry }, newIds) => call(withQuery(`${binPath(id)}/restore`, { entry, new_ids: newIds }), { method: "POST" });
export const emptyBin = () => call("v1/bin", { method: "DELETE" });

/** Returns the first `count` items of a listing. `pageAt` fetches the page at a cursor. */
export async function firstOf(count, pageAt) {
  const items = [];
  let cursor = null, total;
  do {
    const page = await pageAt({ cursor, limit: Math.min(1000, count - items.length) });
    items.push(...page.items);
    ({ next_cursor: cursor, total } = page);
  } while (cursor && items.length < count);
  return { items, total, hasMore: Boolean(cursor) };
}
