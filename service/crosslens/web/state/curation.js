// Tags, exports and deletes photos, and shows the toast that can undo it.

import { plural } from "../words.js";
import * as api from "./api.js";
import { checkServer } from "./server.js";
import { set, state } from "./store.js";

const UNDO_TIME = 15_000, READ_AT_ONCE = 25;
let timer;

/** Shows a toast. `settle` runs when the toast closes, unless `undo` was used. */
export function showToast(text, { undo, settle } = {}) {
  dismiss();
  set({ toast: { text, undo, settle } });
  if (settle) timer = setTimeout(dismiss, UNDO_TIME);
}

function takeToast() {
  const { toast } = state;
  clearTimeout(timer);
  set({ toast: null });
  return toast;
}

export const dismiss = (isLeaving) => takeToast()?.settle?.(isLeaving === true);
export const undo = () => takeToast().undo();
addEventListener("pagehide", () => dismiss(true));

export const withCompanions = (item) => [item.id, ...(item.companions ?? [])];

/** Hides the items at once. The server can't undo a deletion, so it is told only when the time to undo has passed. */
export function remove(items) {
  const ids = items.flatMap(withCompanions), inFolders = items.filter(({ path }) => path).length;
  const reveal = () => set({ deleting: state.deleting.filter((id) => !ids.includes(id)) });
  async function settle(isLeaving) {
    await api.deleteImages(ids, isLeaving).then(() => state.deleted.push(...ids), (error) => showToast(`The deletion failed. ${error.message}`));
    await checkServer();
    reveal();
  }
  const files = inFolders ? " Files in your folders stay where they are." : "";
  showToast(`Deleted ${plural(items.length, "photo")}.${files}`, { undo: reveal, settle });
  set({ deleting: [...state.deleting, ...ids], selected: null });
}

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
