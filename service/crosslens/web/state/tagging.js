// Adds tags to many photos, and takes them off again.

import { plural } from "../words.js";
import * as api from "./api.js";
import { isSame } from "./merging.js";
import { attempt, failureOf, sentences } from "./toasts.js";

const TRIES = 5;
const tagsOf = (image) => [image.metadata.tags ?? []].flat();

/** Sets each photo's tags to `change(photo)`, unless that is undefined. `before` has the old tags of the changed ones. */
async function changeTags(ids, change) {
  const before = new Map(), unchanged = new Set(), failed = new Map();
  for (const chunk of api.chunksOf(ids)) {
    try {
      // A photo that somebody changes in between is read again.
      for (let due = chunk, tries = TRIES; due.length; tries--) {
        const found = await api.images(due), images = found.filter((image) => change(image) !== undefined);
        for (const image of found) if (!images.includes(image)) unchanged.add(image.id);
        const results = await api.batch(images.map((image) => ({ op: "patch", id: image.id, metadata: { tags: change(image) }, if_match: image.etag })));
        due = [];
        for (const [index, { id, status, error }] of results.entries()) {
          if (!error) before.set(id, images[index].metadata.tags ?? null);
          else if (status === 412 && tries > 1) due.push(id);
          else if (status !== 404) failed.set(id, api.failure(status, error.detail));
        }
      }
    } catch (error) {
      for (const id of ids.slice(ids.indexOf(chunk[0]))) if (!before.has(id) && !unchanged.has(id)) failed.set(id, error);
      break;
    }
  }
  const gone = ids.length - before.size - unchanged.size - failed.size;
  const faults = sentences(gone && `${plural(gone, "photo is", "photos are")} no longer there.`,
    failed.size && failureOf(`Changing ${plural(failed.size, "photo")}`, [...failed.values()][0]));
  return { before, unchanged: unchanged.size, failed: [...failed.keys()], faults };
}

/** Takes off each photo only those of the `names` that it didn't have before. */
async function untag(ids, names, oldTags, quoted) {
  const { before, failed, faults } = await changeTags(ids, (image) => {
    const old = oldTags.get(image.id), had = [old ?? []].flat();
    const rest = tagsOf(image).filter((tag) => !names.includes(tag) || had.includes(tag));
    return rest.length === tagsOf(image).length ? undefined : isSame(rest, had) ? old : rest;
  });
  const again = failed.length && { action: "Try again", undo: () => untag(failed, names, oldTags, quoted) };
  return { text: sentences((before.size || !faults) && `Took ${quoted} off ${plural(before.size, "photo")}.`, faults), ...again };
}

/** Calls `onDone` if no photo has failed. */
export function tag(ids, names, onDone) {
  const quoted = new Intl.ListFormat("en-GB").format(names.map((name) => `“${name}”`));
  return attempt({ what: "Tagging", doing: `Tagging ${plural(ids.length, "photo")}…`, key: `tag ${quoted} ${ids}` }, async () => {
    const { before, unchanged, failed, faults } = await changeTags(ids, (image) => {
      const lacking = names.filter((name) => !tagsOf(image).includes(name));
      return lacking.length ? [...tagsOf(image), ...lacking] : undefined;
    });
    if (!failed.length) onDone();
    return {
      text: sentences(before.size && `Tagged ${plural(before.size, "photo")} with ${quoted}.`,
        unchanged && `${plural(unchanged, "photo")} had ${quoted} already.`, faults),
      undo: before.size ? () => untag([...before.keys()], names, before, quoted) : null,
    };
  });
}
