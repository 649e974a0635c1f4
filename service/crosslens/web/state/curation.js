// Tags, exports, deletes and restores photos, and shows the toast that can undo it.

import { plural } from "../words.js";
import * as api from "./api.js";
import { checkServer } from "./server.js";
import { set, state } from "./store.js";

const READ_AT_ONCE = 25;

/** Shows a toast. Its button runs `undo`, and is named by `action`. The toast of a `photo` also shows in its viewer. */
export const showToast = (text, options) => set({ toast: { text, action: "Undo", ...options } });
export const dismiss = () => set({ toast: null });

export function undo() {
  const { toast } = state;
  dismiss();
  toast.undo();
}

/** Runs a write, and shows the toast that it returns, or its failure. */
async function attempt(what, write) {
  const [text, options] = await write().catch((error) => [`${what} failed. ${error.message}`]);
  await checkServer();
  showToast(text, options);
}

/** Restores items of the bin, each of which has an `id` and perhaps an `entry`. One that fails stops no other. */
export async function restore(items, noun = "photo", newIds = false) {
  const taken = [], restored = [];
  let fault = "";
  for (const [index, item] of items.entries()) {
    if (index && index % READ_AT_ONCE === 0) showToast(`Restoring ${plural(items.length, noun)}…`);
    await api.restore(item, newIds).then((answer) => restored.push(answer), (error) => {
      fault = error.status === 404 ? "It is no longer in the bin." : error.message;
      if (error.detail?.includes("`new_ids`")) taken.push(item);
    });
  }
  await checkServer();
  const away = restored.filter(({ missing }) => missing).length, failed = items.length - restored.length;
  const text = [
    restored.length && `Restored ${plural(restored.length, noun)}.`,
    away && `${plural(away, "photo")} will show once the file is back in its folder.`,
    failed && `${plural(failed, noun)} couldn't be restored. ${taken.length ? "Another item has taken the id." : fault}`,
  ].filter(Boolean).join(" ");
  showToast(text, taken.length && { action: "Restore with a new id", undo: () => restore(taken, noun, true) });
}

export function remove(items) {
  const files = items.some(({ path }) => path) ? " Files in your folders stay where they are." : "";
  set({ selected: null });
  return attempt("The deletion", async () => {
    await api.binImages(items.flatMap(({ id, companions }) => [id, ...(companions ?? [])]));
    return [`Moved ${plural(items.length, "photo")} to the bin.${files}`, { undo: () => restore(items), takesFocus: true }];
  });
}

/** Brings the copies back, and takes from the kept one what it gained, unless it has been changed since. */
async function undoKeeping({ id, etag, binned, old_metadata: metadata, added_captions: captions }) {
  await restore(binned.map((id) => ({ id })));
  try {
    if ((await api.images(binned)).length < binned.length) return; // Then the kept one may be all that has their captions.
    const { failed } = await api.batch([{ id, metadata, if_match: etag }]);
    if (!failed && captions.length) await api.batch(captions.map((id) => ({ op: "delete", type: "text", id })));
    checkServer();
  } catch (error) {
    showToast(`The undoing wasn't finished. ${error.message}`);
  }
}

export const keepOnly = (copy, others) => attempt("Keeping this copy", async () => {
  const kept = await api.keep(copy.id, others.map(({ id }) => id));
  const hasGained = kept.added_captions.length || JSON.stringify(kept.metadata) !== JSON.stringify(kept.old_metadata);
  const text = [
    `Moved ${plural(kept.binned.length, "copy", "copies")} to the bin.`,
    hasGained && "The kept one now has all the captions and tags.",
    kept.conflicts.length && `It keeps its own ${kept.conflicts.join(", ")}.`,
  ].filter(Boolean).join(" ");
  return [text, { undo: kept.binned.length ? () => undoKeeping(kept) : null, takesFocus: true }];
});

export const emptyBin = () => attempt("Emptying the bin", async () => [`Deleted ${plural((await api.emptyBin()).deleted, "item")} for good.`]);

/** Sets each image's tags to `change(image)`, unless that is undefined. Returns the old tags of the changed images. */
async function changeTags(ids, change) {
  const before = new Map();
  let error;
  try {
    for (let start = 0; start < ids.length; start += READ_AT_ONCE) {
      const images = (await api.images(ids.slice(start, start + READ_AT_ONCE))).filter((image) => change(image) !== undefined);
      const lines = images.map((image) => ({ op: "patch", id: image.id, metadata: { tags: change(image) }, if_match: image.etag }));
      for (const [index, result] of (lines.length ? (await api.batch(lines)).results : []).entries()) {
        if (result.error) error = api.failure(result.status, result.error.detail);
        else before.set(result.id, images[index].metadata.tags ?? null);
      }
    }
  } catch (thrown) {
    error = thrown;
  }
  checkServer();
  return { before, fault: error ? ` The rest failed. ${error.message}` : "" };
}

export async function tag(ids, name) {
  const tagsOf = (image) => [image.metadata.tags ?? []].flat();
  showToast(`Tagging ${plural(ids.length, "photo")}…`);
  const { before, fault } = await changeTags(ids, (image) => (tagsOf(image).includes(name) ? undefined : [...tagsOf(image), name]));
  function untagged(image) {
    const rest = tagsOf(image).filter((other) => other !== name), old = before.get(image.id);
    return JSON.stringify(rest) === JSON.stringify([old ?? []].flat()) ? old : rest;
  }
  async function untag() {
    const undone = await changeTags([...before.keys()], untagged);
    showToast(`Took “${name}” off ${plural(undone.before.size, "photo")}.${undone.fault}`);
  }
  if (before.size || fault) showToast(`Tagged ${plural(before.size, "photo")} with “${name}”.${fault}`, { undo: before.size ? untag : null });
  else showToast(`Each of them has “${name}” already.`);
}

export async function exportPhotos(ids) {
  showToast(`Packing ${plural(ids.length, "photo")}…`);
  try {
    const href = URL.createObjectURL(await api.archive(ids));
    Object.assign(document.createElement("a"), { href, download: "photos.zip" }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
    showToast(`Exported ${plural(ids.length, "photo")} as photos.zip. Its table names any file that couldn't be read.`);
  } catch (error) {
    showToast(`The export failed. ${error.message}`);
  }
}
