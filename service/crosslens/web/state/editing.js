// A draft of a photo's captions and metadata. Only what was changed is sent, so others' changes stay.

import { shown } from "../words.js";
import * as api from "./api.js";
import { checkServer } from "./server.js";
import { set, state } from "./store.js";

const isObject = (value) => value?.constructor === Object;
const isWordList = (value) => Array.isArray(value) && value.length > 0 && value.every((own) => typeof own === "string" && !own.includes(","));
export const spelt = (value) => (isWordList(value) ? value.join(", ") : shown(value));

addEventListener("beforeunload", (event) => [...state.drafts.values()].some(({ isChanged }) => isChanged) && event.preventDefault());

export function startDraft({ id, captions, metadata }) {
  state.drafts.set(id, {
    metadata,
    captions: captions.map(({ id, text }) => ({ id, text, saved: text })),
    fields: Object.entries(metadata).map(([name, value]) => ({ name, text: spelt(value), saved: value })),
  });
  set();
}

export function dropDraft(id) {
  state.drafts.delete(id);
  set();
}

/** A value keeps its type. A new one is a number, true, false or a list if it reads as one. */
function valueOf({ text, saved }) {
  if (saved !== undefined && text === spelt(saved)) return saved;
  if (typeof saved === "string") return text;
  if (isWordList(saved)) return text.split(",").map((own) => own.trim()).filter(Boolean);
  try {
    return api.parse(text) ?? text;
  } catch {
    return text;
  }
}

function mergePatch(old, now) {
  if (!isObject(old) || !isObject(now)) return now;
  const names = [...new Set([...Object.keys(old), ...Object.keys(now)])];
  const own = (object, name) => (Object.hasOwn(object, name) ? object[name] : undefined);
  const changed = names.filter((name) => JSON.stringify(own(old, name)) !== JSON.stringify(own(now, name)));
  return Object.fromEntries(changed.map((name) => [name, mergePatch(own(old, name), own(now, name) ?? null)]));
}

function metadataOf(fields) {
  const filled = fields.filter(({ name, text }) => name || text), names = filled.map(({ name }) => name);
  if (filled.some(({ name, saved }) => !name && saved === undefined)) throw new Error("Give each value a name.");
  const twice = names.find((name, at) => names.indexOf(name) < at);
  if (twice) throw new Error(`Two fields are named “${twice}”. Rename one.`);
  return Object.fromEntries(filled.map((field) => [field.name, valueOf(field)]));
}

// The draft notes each step, so that saving again after a failure repeats none.
async function saveCaption(imageId, caption) {
  const { id, text, saved } = caption;
  if (!text.trim()) {
    if (id) await api.deleteCaption(id);
    caption.id = null;
  } else if (!id) caption.id = (await api.addCaption(imageId, text)).id;
  else if (text !== saved) await api.changeCaption(id, text);
  caption.saved = text;
}

export async function saveDraft(id) {
  const draft = state.drafts.get(id);
  if (draft.isSaving) return;
  Object.assign(draft, { isSaving: true, error: null });
  set();
  try {
    const metadata = metadataOf(draft.fields), patch = mergePatch(draft.metadata, metadata);
    if (Object.keys(patch).length) await api.patchImage(id, { metadata: patch });
    draft.metadata = metadata;
    for (const caption of draft.captions) await saveCaption(id, caption);
    await checkServer();
    dropDraft(id);
  } catch (error) {
    Object.assign(draft, { isSaving: false, error: error.message });
    set();
  }
}
