// Stores the files that the user searches by. A file can't be in a URL, so the URL has its id in the browser's database.

import { searchFor } from "./address.js";
import { showToast } from "./toasts.js";

const KEPT = 20;
const done = (request) => new Promise((resolve, reject) =>
  Object.assign(request, { onsuccess: () => resolve(request.result), onerror: () => reject(request.error) }));
let database;

async function files(mode) {
  database ??= done(Object.assign(indexedDB.open("crosslens"), {
    onupgradeneeded: (event) => event.target.result.createObjectStore("examples"),
  }));
  return (await database).transaction("examples", mode).objectStore("examples");
}

export async function exampleFile(id) {
  const stored = await done((await files("readonly")).get(id));
  if (!stored) throw new Error("The image of this search isn't in this browser. Drop or paste it again.");
  return new File([stored.bytes], stored.name, { type: stored.type });
}

export async function searchByFile(file) {
  try {
    const id = Date.now().toString(36), bytes = await file.arrayBuffer(), store = await files("readwrite");
    await done(store.put({ bytes, name: file.name, type: file.type }, id));
    for (const old of (await done(store.getAllKeys())).slice(0, -KEPT)) store.delete(old);
    searchFor({ file: id });
  } catch (error) {
    showToast(`The browser can't read or keep ${file.name}. ${error.message}`);
  }
}
