// Applies a change of metadata to a photo as it is now, so that what others changed meanwhile stays.

import * as api from "./api.js";
import { wordsIn } from "./fields.js";

const TRIES = 5;
const isObject = (value) => value?.constructor === Object;
const valueIn = (object, name) => (object && Object.hasOwn(object, name) ? object[name] : undefined);
const namesIn = (...objects) => [...new Set(objects.flatMap((object) => Object.keys(object ?? {})))];
export const isSame = (one, other) => JSON.stringify(one) === JSON.stringify(other);

/**
 * Merges two changes of one value, where undefined stands for no value. Objects merge by their fields, and lists of
 * words by their words. If both sides have changed anything else, `choose` gets its path and their values, and decides.
 */
export function merged(base, mine, theirs, choose, path = []) {
  if (isSame(mine, base) || isSame(mine, theirs)) return theirs;
  if (isSame(theirs, base)) return mine;
  const sides = [base, mine, theirs], unlessEmptied = (value) =>
    ((mine === undefined || theirs === undefined) && !Object.keys(value).length ? undefined : value);
  if (sides.every((side) => side === undefined || isObject(side))) {
    const entries = namesIn(theirs, mine).map((name) => [name, merged(...sides.map((side) => valueIn(side, name)), choose, [...path, name])]);
    return unlessEmptied(Object.fromEntries(entries.filter(([, value]) => value !== undefined)));
  }
  const lists = sides.map((side) => (side === undefined ? [] : wordsIn(path.join("."), side)));
  if (lists.includes(null)) return choose(path.join("."), mine, theirs);
  const [old, wanted, present] = lists, kept = present.filter((word) => wanted.includes(word) || !old.includes(word));
  return unlessEmptied([...kept, ...wanted.filter((word) => !old.includes(word) && !present.includes(word))]);
}

export const preferTheirs = (path, mine, theirs) => theirs;

/** Returns the JSON merge patch that turns one value into the other. */
function mergePatch(old, now) {
  if (!isObject(old) || !isObject(now)) return now;
  const changed = namesIn(old, now).filter((name) => !isSame(valueIn(old, name), valueIn(now, name)));
  return Object.fromEntries(changed.map((name) => [name, mergePatch(valueIn(old, name), valueIn(now, name) ?? null)]));
}

/**
 * Reads a photo, and makes one write of the `metadata` and the `captionEdits` that `change` returns for it. If the photo
 * changes in between, it starts again. A deleted caption goes to the bin, unless the change `isFinal`.
 * Returns the photo as it was before and after.
 */
export async function changePhoto(id, change) {
  for (let tries = TRIES; ; tries--) {
    const before = await api.image(id), { metadata, captionEdits = [], isFinal } = change(before);
    try {
      return { before, after: await api.patchImage(before, { metadata: mergePatch(before.metadata, metadata), caption_edits: captionEdits }, !isFinal) };
    } catch (error) {
      if (error.status !== 412 || tries === 1) throw error;
    }
  }
}
