// Polls the server for its state, and checks the user's key.

import * as api from "./api.js";
import { set, state } from "./store.js";

const TIMEOUT = 10_000, PAUSE = 4000;
const HUNG = "The server has stopped answering. It may be overloaded, or the network may be down.";
let timer, latest;

export const isIndexing = (report) => ["listing", "indexing"].includes(report?.state);

async function fetchCollection(signal) {
  try {
    const info = await api.info({ signal });
    // In another key's collection, the same ids mean other photos.
    if (state.info && info.collection !== state.info.collection) return { lost: "This key is for another collection.", collections: await api.collectionNames(signal) };
    return { info, lost: null, collections: info.caller.collections > 1 ? await api.collectionNames(signal) : [info.collection] };
  } catch (error) {
    if (!error.isOfCollection) throw error;
    return { lost: error.message, collections: await api.collectionNames(signal) };
  }
}

async function fetchState() {
  try {
    const found = await fetchCollection(AbortSignal.timeout(TIMEOUT)), keyPrompt = state.keyPrompt === "change" ? "change" : null;
    return { ...found, keyPrompt, trouble: null, reconnections: state.reconnections + Boolean(state.trouble || state.lost) };
  } catch (error) {
    if (error.status !== 401) return { trouble: error.status == null ? HUNG : error.message };
    return { keyPrompt: api.key.get() ? "refused" : "needed", trouble: "This server needs a key." };
  }
}

export async function checkServer() {
  const check = (latest = {});
  clearTimeout(timer);
  const changes = await fetchState();
  if (check !== latest) return;
  set(changes);
  if (!["needed", "refused"].includes(state.keyPrompt)) timer = setTimeout(() => document.hidden || checkServer(), PAUSE);
}

/** Stores a key, but only after the server has accepted it. */
export async function tryKey(apiKey) {
  await api.info({ apiKey }).catch((error) => error.isOfCollection || Promise.reject(error));
  api.key.set(apiKey);
  set({ keyPrompt: null });
  await checkServer();
}

export function forgetKey() {
  api.key.set("");
  location.reload();
}

export function watchServer() {
  document.addEventListener("visibilitychange", () => document.hidden || checkServer());
  checkServer();
}
