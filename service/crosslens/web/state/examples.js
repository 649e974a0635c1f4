// Keeps the images that the user searches by. A file can't be in a URL, so the URL has its id in the browser's database.

import { searchFor } from "./address.js";
import { showToast } from "./toasts.js";

const KEPT = 20;
const WHOLE = "-"; // The lists `box` and `at` run beside the ids, and have this for an example that lacks one.

/** Returns the stored photos that are searched by. Each may have a `box`, or a video's moment as `at`. */
export function examplesOf({ like, unlike, box, at }) {
  const given = (value) => (value && value !== WHOLE ? value : null);
  return [...like, ...unlike].map((id, index) => ({ id, isLiked: index < like.length, box: given(box[index]), at: given(at[index]) }));
}

/** Returns the address's fields for these examples. */
export function exampleFields(examples) {
  const liked = examples.filter(({ isLiked }) => isLiked), unliked = examples.filter(({ isLiked }) => !isLiked), all = [...liked, ...unliked];
  const listOf = (name) => all.slice(0, all.findLastIndex((example) => example[name]) + 1).map((example) => example[name] ?? WHOLE);
  return { like: liked.map(({ id }) => id), unlike: unliked.map(({ id }) => id), box: listOf("box"), at: listOf("at") };
}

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
