// Lets the user select many photos, and then tag, export or delete them.

import { buildFilter } from "../search/filters.js";
import * as api from "../state/api.js";
import { exportPhotos, remove } from "../state/curation.js";
import { splitWords } from "../state/fields.js";
import { set, state } from "../state/store.js";
import { tag } from "../state/tagging.js";
import { showToast } from "../state/toasts.js";
import { html, submitted, useListener, useLoaded, useState } from "../ui.js";
import { number } from "../words.js";

const MAX_SELECTED = 1000;
let anchor, listKey;

/** Empties the selection when another list is shown, so that nothing is done to photos that aren't in it. */
export function followSelection() {
  if (state.list?.key === listKey) return;
  listKey = state.list?.key;
  state.selected &&= new Map();
}

/** Unselects the photos that have been deleted, or that no longer pass the list's filter. */
async function dropUnlisted(signal) {
  const ids = [...state.selected.keys()];
  if (!ids.length) return;
  const filter = { $and: [{ id: { $in: ids } }, buildFilter(state.list.address)] };
  const listed = new Set((await api.search({ filter, videos: true, k: ids.length, fields: [] }, signal)).results.map(({ id }) => id));
  for (const id of ids) if (!listed.has(id)) state.selected?.delete(id);
  set();
}

export async function selectRange(list, first, last) {
  const wasSelecting = Boolean(state.selected);
  await list.load(first, Math.min(last, first + MAX_SELECTED));
  if (list.key !== listKey || (wasSelecting && !state.selected)) return;
  const selected = new Map(state.selected);
  for (let position = first; position <= last && list.hits.has(position); position++) {
    const hit = list.hits.get(position);
    if (selected.size >= MAX_SELECTED && !selected.has(hit.id)) {
      showToast(`Up to ${number(MAX_SELECTED)} photos can be selected at once.`);
      break;
    }
    selected.set(hit.id, hit);
  }
  set({ selected });
}

export function toggle(list, position, isRange) {
  const { id } = list.hits.get(position), from = (isRange && state.selected ? list.positions.get(anchor) : null) ?? position;
  anchor = id;
  if (from === position && state.selected?.delete(id)) set();
  else if (from === position && (state.selected?.size ?? 0) < MAX_SELECTED) set({ selected: new Map(state.selected).set(id, list.hits.get(position)) });
  else selectRange(list, Math.min(from, position), Math.max(from, position));
}

export function SelectionBar() {
  const { selected, info } = state, [name, setName] = useState(""), end = () => set({ selected: null });
  useListener("keydown", (event) => event.key === "Escape" && selected && !document.querySelector("dialog[open]") && end());
  useLoaded(selected && "selection", dropUnlisted);
  if (!selected) return null;
  const ids = [...selected.keys()], hits = [...selected.values()], isEmpty = !ids.length, names = splitWords(name);
  const clearName = () => setName((typed) => (typed === name ? "" : typed));
  return html`
    <section id="selection-bar" class="card row" aria-label="Selection">
      <strong role="status">${number(ids.length)} selected</strong>
      ${info.can_write && html`
        <form class="row tight" onSubmit=${submitted(() => tag(ids, names, clearName))}>
          <input dir="auto" aria-label="Tag to add" placeholder="Tags" value=${name} onInput=${(event) => setName(event.target.value)} />
          <button disabled=${isEmpty || !names.length}>Tag</button>
        </form>`}
      <button class="once" disabled=${isEmpty} onClick=${() => exportPhotos(hits)}>Export</button>
      ${info.can_write && html`<button class="danger once" disabled=${isEmpty} onClick=${() => remove(hits)}>Delete</button>`}
      <button onClick=${end}>Done</button>
    </section>`;
}
