// Deletes, restores and exports photos. Each message counts what the server says it did.

import { plural } from "../words.js";
import * as api from "./api.js";
import { changePhoto, isSame, merged, preferTheirs } from "./merging.js";
import { set, state } from "./store.js";
import { attempt, failureOf, forgetSteps, sentences, showToast } from "./toasts.js";

const idsOf = (items) => items.map(({ id }) => id);

/** Restores items of the bin, each of which has an `id` and perhaps an `entry`. One that is refused stops no other. */
export async function restoreAll(items, noun = "photo", newIds = false) {
  const taken = [], unreached = [], restored = [];
  let fault;
  for (const [index, item] of items.entries()) {
    if (index && index % api.AT_ONCE === 0) showToast(`Restoring ${index} of ${plural(items.length, noun)}…`);
    if (fault?.status === 0) unreached.push(item);
    else await api.restore(item, newIds).then((answer) => restored.push(answer), (error) => {
      fault = error;
      if (error.detail?.includes("`new_ids`")) taken.push(item);
      else if (error.status !== 404) unreached.push(item);
    });
  }
  const away = restored.filter(({ missing }) => missing).length, failed = items.length - restored.length;
  const cause = taken.length ? "Another item has taken the id." : unreached.length ? fault.message : "The bin no longer has that.";
  const text = sentences(
    restored.length && `Restored ${plural(restored.length, noun)}.`,
    away && `${plural(away, "photo")} will show once the file is back in its folder.`,
    failed && `${plural(failed, noun)} couldn't be restored. ${cause}`,
  );
  if (taken.length) return { text, failed, action: "Restore with a new id", undo: () => restoreAll([...taken, ...unreached], noun, true) };
  return { text, failed, action: "Try again", undo: unreached.length ? () => restoreAll(unreached, noun, newIds) : null };
}

export const restore = (item, noun) =>
  attempt({ what: "Restoring", doing: "Restoring…", key: `restore ${item.entry}` }, () => restoreAll([item], noun));

/** The bin lists the last deleted first, so a photo is back before a caption that was taken off it. */
export const restoreBin = () => attempt({ what: "Restoring", doing: "Restoring…", key: "restore" },
  async () => restoreAll((await api.firstOf(Infinity, api.bin)).items, "item"));

/** It spares what another tab has deleted since `newest`, as the user hasn't seen that. */
export const emptyBin = (newest) => attempt({ what: "Emptying the bin", doing: "Emptying the bin…", key: "empty" }, async () => {
  const { deleted } = await api.emptyBin(newest);
  forgetSteps();
  return { text: `Deleted ${plural(deleted, "item")} for good.` };
});

async function moveToBin(items) {
  const moved = [];
  let absent = 0, fault;
  for (const chunk of api.chunksOf(items)) {
    const results = await api.batch(idsOf(chunk).map((id) => ({ op: "delete", id, bin: true }))).catch((error) => void (fault = error));
    if (!results) break;
    for (const [index, { status, error }] of results.entries()) {
      if (error) fault = api.failure(status, error.detail);
      else if (status === 204) moved.push(chunk[index]);
      else absent++;
      if (!error) state.selected?.delete(chunk[index].id);
    }
    if (chunk.at(-1) !== items.at(-1)) showToast(`Deleting ${moved.length} of ${plural(items.length, "photo")}…`);
  }
  if (!state.selected?.size) set({ selected: null });
  const text = sentences(
    moved.length && `Moved ${plural(moved.length, "photo")} to the bin.`,
    moved.some(({ path }) => path) && "Files in your folders stay where they are.",
    absent && `${plural(absent, "photo was", "photos were")} gone already.`,
    fault && failureOf(`Deleting ${plural(items.length - moved.length - absent, "photo")}`, fault),
  );
  return { text, undo: moved.length ? () => restoreAll(moved) : null, takesFocus: true };
}

/** Among the duplicates, a photo is deleted as one of several copies, and so never as the last. */
export function remove(items) {
  const group = state.address.view === "duplicates" && state.duplicates.find(({ images }) => idsOf(images).includes(items[0].id));
  if (group) return removeCopy(items[0], group.images.filter(({ id }) => id !== items[0].id));
  return attempt({ what: "The deletion", doing: "Deleting…", key: `delete ${idsOf(items)}` }, () => moveToBin(items));
}

/** Brings the copies back, and takes from the kept one what it gained, unless that has been changed since. */
async function undoKeeping(kept) {
  const outcome = await restoreAll(kept.binned.map((id) => ({ id })));
  if (outcome.failed) return outcome; // Then the kept one may be all that has their captions.
  try {
    const originals = (await api.images(kept.binned)).flatMap(({ captions }) => captions);
    const isSpare = ({ id, text, metadata }) =>
      kept.added_captions.includes(id) && originals.some((original) => original.text === text && isSame(original.metadata, metadata));
    await changePhoto(kept.id, ({ metadata, captions }) => ({
      metadata: merged(kept.metadata, kept.old_metadata, metadata, preferTheirs),
      captionEdits: captions.filter(isSpare).map(({ id }) => ({ id, text: null })),
      isFinal: true,
    }));
  } catch (error) {
    if (error.status !== 404) outcome.text += ` The copy that was kept may still have their captions and tags. ${error.message}`;
  }
  return outcome;
}

function toastOfKeeping(kept, name) {
  if (!kept.binned.length) return { text: "Nothing was deleted, since that had been done already." };
  const hasGained = kept.added_captions.length || !isSame(kept.metadata, kept.old_metadata);
  const text = sentences(
    `Moved ${plural(kept.binned.length, "copy", "copies")} to the bin, and kept ${name}.`,
    hasGained && "It now has all the captions and tags.",
    kept.conflicts.length && `It keeps its own ${kept.conflicts.join(", ")}.`,
  );
  return { text, undo: () => undoKeeping(kept), takesFocus: true };
}

/** Moves copies to the bin, in favour of the first of the `candidates` that is still there and can be read. */
function keepOneOf(candidates, leaving) {
  const key = `copies ${idsOf([...candidates, ...leaving]).sort()}`;
  return attempt({ what: "The deletion", doing: "Deleting…", key }, async () => {
    let refusal;
    for (const { id, name } of candidates) {
      try {
        return toastOfKeeping(await api.keep(id, idsOf(leaving)), name);
      } catch (error) {
        if (![404, 409].includes(error.status)) throw error;
        refusal = error.status === 404 ? "Nothing was deleted, since the copy that was to stay is no longer there." : error.message;
      }
    }
    return { text: refusal };
  });
}

export const keepOnly = (copy, others) => keepOneOf([copy], others);
const removeCopy = (copy, others) => keepOneOf(others, [copy]);

/** A ZIP with no comment ends in a record of 22 bytes, which has the number of its files at byte 10. */
const countFiles = async (zip) => new DataView(await zip.slice(-22).arrayBuffer()).getUint16(10, true);

export async function exportPhotos(items) {
  showToast(`Packing ${plural(items.length, "photo")}…`);
  try {
    const zip = await api.archive(idsOf(items)), packed = await countFiles(zip) - 1; // One file is the table.
    const wanted = items.length + items.flatMap(({ companions }) => companions ?? []).length;
    if (!packed) return showToast("Nothing was exported, since no file could be read. They were deleted, or their folder is offline.");
    const href = URL.createObjectURL(zip);
    Object.assign(document.createElement("a"), { href, download: "photos.zip" }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
    showToast(packed >= wanted ? `Exported ${plural(items.length, "photo")} as photos.zip.`
      : `Exported only ${packed} of ${plural(wanted, wanted > items.length ? "file" : "photo")} as photos.zip. Its table names any file that couldn't be read.`);
  } catch (error) {
    showToast(`The export failed. ${error.message}`);
  }
}
