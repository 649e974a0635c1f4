// Keeps and saves drafts of a photo's captions and metadata. Only changes are sent, so other people's edits stay.

import { plural, shown } from "../words.js";
import * as api from "./api.js";
import { dismiss, restore, showToast } from "./curation.js";
import { checkServer } from "./server.js";
import { set, state } from "./store.js";

const isObject = (value) => value?.constructor === Object;
const isWordList = (value) => Array.isArray(value) && value.length > 0 && value.every((word) => typeof word === "string" && !word.includes(","));
export const fieldText = (value) => (isWordList(value) ? value.join(", ") : shown(value));

addEventListener("beforeunload", (event) => [...state.drafts.values()].some(({ isChanged }) => isChanged) && event.preventDefault());

export function startDraft({ id, captions, metadata }) {
  state.drafts.set(id, {
    metadata,
    removed: { captions: [], fields: {} },
    captions: captions.map(({ id, text }) => ({ id, text, saved: text })),
    fields: Object.entries(metadata).map(([name, value]) => ({ name, text: fieldText(value), saved: value })),
  });
  set();
}

export function dropDraft(id) {
  state.drafts.delete(id);
  set();
}

/** Parses a field's text. A saved value keeps its type, and a new one is read as JSON if it can be. */
function valueOf({ text, saved }) {
  if (saved !== undefined && text === fieldText(saved)) return saved;
  if (typeof saved === "string") return text;
  if (isWordList(saved)) return text.split(",").map((word) => word.trim()).filter(Boolean);
  try {
    return api.parse(text) ?? text;
  } catch {
    return text;
  }
}

function mergePatch(old, now) {
  if (!isObject(old) || !isObject(now)) return now;
  const names = [...new Set([...Object.keys(old), ...Object.keys(now)])];
  const valueIn = (object, name) => (Object.hasOwn(object, name) ? object[name] : undefined);
  const changed = names.filter((name) => JSON.stringify(valueIn(old, name)) !== JSON.stringify(valueIn(now, name)));
  return Object.fromEntries(changed.map((name) => [name, mergePatch(valueIn(old, name), valueIn(now, name) ?? null)]));
}

function metadataOf(fields) {
  const filled = fields.filter(({ name, text }) => name || text), names = filled.map(({ name }) => name);
  if (filled.some(({ name, saved }) => !name && saved === undefined)) throw new Error("Give each value a name.");
  const repeated = names.find((name, index) => names.indexOf(name) < index);
  if (repeated) throw new Error(`Two fields are named “${repeated}”. Rename one.`);
  return Object.fromEntries(filled.map((field) => [field.name, valueOf(field)]));
}

// The draft records each step, so that saving again after a failure repeats none.
async function saveCaption(imageId, caption, removed) {
  const { id, text, saved } = caption;
  if (!text.trim()) {
    if (id) await api.binCaption(id).then(() => removed.captions.push({ id }));
    caption.id = null;
  } else if (!id) caption.id = (await api.addCaption(imageId, text)).id;
  else if (text !== saved) await api.changeCaption(id, text);
  caption.saved = text;
}

function offerUndo(photo, { captions, fields }) {
  const count = Object.keys(fields).length;
  const what = [captions.length && plural(captions.length, "caption"), count && plural(count, "field")].filter(Boolean).join(" and ");
  async function undo() {
    try {
      if (count) await api.patchImage(photo, { metadata: fields });
      if (captions.length) await restore(captions, "caption");
      else await checkServer();
      set({ toast: state.toast && { ...state.toast, photo } });
    } catch (error) {
      showToast(`That failed. ${error.message}`, { undo, photo });
    }
  }
  if (what) showToast(`Removed ${what}.`, { undo, photo });
  else if (state.toast?.photo === photo) dismiss();
}

export async function saveDraft(id) {
  const draft = state.drafts.get(id);
  if (draft.isSaving) return;
  Object.assign(draft, { isSaving: true, error: null });
  set();
  try {
    const metadata = metadataOf(draft.fields), patch = mergePatch(draft.metadata, metadata);
    if (Object.keys(patch).length) await api.patchImage(id, { metadata: patch });
    for (const name of Object.keys(patch)) if (patch[name] === null) draft.removed.fields[name] = draft.metadata[name];
    draft.metadata = metadata;
    for (const caption of draft.captions) await saveCaption(id, caption, draft.removed);
    await checkServer();
    dropDraft(id);
    offerUndo(id, draft.removed);
  } catch (error) {
    Object.assign(draft, { isSaving: false, error: error.message });
    set();
  }
}
