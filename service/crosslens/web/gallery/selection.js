// Lets the user select many photos, and then tag, export or delete them.

import { exportPhotos, remove, showToast, tag } from "../state/curation.js";
import { set, state } from "../state/store.js";
import { html, submitted, useListener, useState } from "../ui.js";
import { number } from "../words.js";

const MAX_SELECTED = 1000; // A filter holds 5,000 ids, and each photo may have companions.
let anchor;

export async function selectRange(list, first, last) {
  await list.load(first, Math.min(last, first + MAX_SELECTED));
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
  if (!selected) return null;
  const ids = [...selected.keys()], isEmpty = !ids.length;
  return html`
    <section id="selection-bar" class="card row" aria-label="Selection">
      <strong role="status">${number(ids.length)} selected</strong>
      ${info.can_write && html`
        <form class="row tight" onSubmit=${submitted(() => name.trim() && tag(ids, name.trim()))}>
          <input dir="auto" aria-label="Tag to add" placeholder="A tag" required value=${name} onInput=${(event) => setName(event.target.value)} />
          <button disabled=${isEmpty}>Tag</button>
        </form>`}
      <button disabled=${isEmpty} onClick=${() => exportPhotos(ids)}>Export</button>
      ${info.can_write && html`<button class="danger" disabled=${isEmpty} onClick=${() => remove([...selected.values()])}>Delete</button>`}
      <button onClick=${end}>Done</button>
    </section>`;
}
