// Keeps drafts of a photo's captions and metadata. A draft is saved whole or not at all, and other people's edits stay.

import { plural, shown } from "../words.js";
import { restoreAll } from "./curation.js";
import { fieldText, fieldValue } from "./fields.js";
import { changePhoto, isSame, merged, preferTheirs } from "./merging.js";
import { checkServer } from "./server.js";
import { set, state } from "./store.js";
import { dismiss, sentences, showToast } from "./toasts.js";

const LONGEST_QUOTE = 200;

addEventListener("beforeunload", (event) => [...state.drafts.values()].some(({ isChanged }) => isChanged) && event.preventDefault());

export function startDraft({ id, captions, metadata }) {
  state.drafts.set(id, {
    metadata,
    conflicts: [], // The user has been told of these, so the next save overrules them.
    captions: captions.map(({ id, text }) => ({ id, text, saved: text })),
    fields: Object.entries(metadata).map(([name, value]) => ({ name, text: fieldText(name, value), savedName: name, saved: value })),
  });
  set();
}

export function dropDraft(id) {
  state.drafts.delete(id);
  set();
}

function metadataOf(fields) {
  const filled = fields.map((field) => (field.name === field.savedName ? field : { ...field, name: field.name.trim() }))
    .filter(({ name, text, savedName }) => name || text || name === savedName);
  if (filled.some(({ name, savedName }) => !name && name !== savedName)) throw new Error("Give each value a name.");
  const repeated = filled.find(({ name }, index) => filled.findIndex((other) => other.name === name) < index);
  if (repeated) throw new Error(`Two fields are named “${repeated.name}”. Rename one.`);
  return Object.fromEntries(filled.map((field) => [field.name, fieldValue(field)]));
}

function captionEditsOf(draft, photo, choose) {
  return draft.captions.flatMap(({ id, text, saved }) => {
    const theirs = photo.captions.find((caption) => caption.id === id)?.text;
    const wanted = merged(saved, text.trim() ? text : undefined, theirs, (_, ...sides) => choose(`The caption “${saved}”`, ...sides));
    return wanted === theirs ? [] : [{ id: theirs === undefined ? null : id, text: wanted ?? null }];
  });
}

function changeOf(draft, photo) {
  const conflicts = [];
  function choose(subject, mine, theirs) {
    conflicts.push([subject, theirs]);
    return mine;
  }
  const metadata = merged(draft.metadata, metadataOf(draft.fields), photo.metadata, (path, ...sides) => choose(`The field “${path}”`, ...sides));
  const captionEdits = captionEditsOf(draft, photo, choose);
  if (conflicts.every((conflict) => draft.conflicts.some((known) => isSame(known, conflict)))) return { metadata, captionEdits };
  draft.conflicts = conflicts;
  const news = conflicts.map(([subject, theirs]) =>
    `${subject} was ${theirs === undefined ? "removed" : `changed to “${shown(theirs).slice(0, LONGEST_QUOTE)}”`} while you were editing.`);
  throw new Error(sentences(...news, "Nothing was saved. Save again to use yours instead."));
}

function offerUndo(photo, { before, after }) {
  const captions = before.captions.filter(({ id }) => !after.captions.some((caption) => caption.id === id));
  const fields = Object.entries(before.metadata).filter(([name]) => !Object.hasOwn(after.metadata, name));
  const what = [captions.length && plural(captions.length, "caption"), fields.length && plural(fields.length, "field")].filter(Boolean).join(" and ");
  async function undo() {
    const putBack = ({ metadata }) => ({ metadata: merged({}, Object.fromEntries(fields), metadata, preferTheirs) });
    const now = fields.length && (await changePhoto(photo, putBack)).before.metadata;
    const taken = fields.filter(([name]) => Object.hasOwn(now, name)).map(([name]) => `“${name}” has been set since, and keeps what it got.`);
    const outcome = await restoreAll(captions, "caption"), count = fields.length - taken.length;
    return { ...outcome, text: sentences(count && `Restored ${plural(count, "field")}.`, ...taken, outcome.text) };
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
    const versions = await changePhoto(id, (photo) => changeOf(draft, photo));
    await checkServer();
    dropDraft(id);
    offerUndo(id, versions);
  } catch (error) {
    Object.assign(draft, { isSaving: false, error: sentences(error.status > 0 && error.status < 500 && "Nothing was saved.", error.message) });
    set();
  }
}
