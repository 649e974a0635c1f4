// Shows what was deleted in the last 30 days, and restores it or deletes it for good.

import { FileName } from "../gallery/names.js";
import * as api from "../state/api.js";
import { emptyBin, restore, restoreBin } from "../state/curation.js";
import { state } from "../state/store.js";
import { Message, html, useLoaded, useState } from "../ui.js";
import { plural } from "../words.js";
import { Confirm } from "./confirm.js";

const PAGE = 60, DAY = 86_400_000;

function Item({ item }) {
  const { id, entry, type, captions, companions } = item, name = item.name ?? item.text ?? id;
  const [isBusy, setBusy] = useState(false), days = Math.max(1, Math.round((new Date(`${item.expires}Z`) - Date.now()) / DAY));
  const facts = [
    type === "text" ? (item.image_id ? "A caption" : "A text") : item.source ? `In ${item.source}` : "Uploaded",
    captions.length && plural(captions.length, "caption"),
    companions.length && plural(companions.length, "other file"),
  ];
  async function onRestore() {
    if (isBusy) return;
    setBusy(true);
    await restore({ id, entry }, type === "text" ? "text" : "photo");
    setBusy(false);
  }
  return html`
    <li>
      ${type === "text"
        ? html`<p class="picture" dir="auto">${name}</p>`
        : html`
          <div class="picture"><img alt="" loading="lazy" src=${api.binThumbnailUrl(item)} /></div>
          <strong dir="auto"><${FileName} name=${name} /></strong>`}
      <span class="quiet">${facts.filter(Boolean).join(", ")}</span>
      <div class="row">
        <button class="once" aria-label="Restore ${name}" aria-disabled=${isBusy} onClick=${onRestore}>Restore</button>
        <span class="quiet">${plural(days, "day")} left</span>
      </div>
    </li>`;
}

export function Bin() {
  const [count, setCount] = useState(PAGE), [toEmpty, setToEmpty] = useState(null), canWrite = state.info.can_write;
  const { value, error, retry } = useLoaded(canWrite && "bin", (signal) => api.firstOf(count, (page) => api.bin(page, signal)), count);
  if (!canWrite) return html`<${Message} title="Your key is read-only">The bin needs a key that may change the library.<//>`;
  if (error) return html`<${Message} title="That didn't work" action="Try again" onAction=${retry}>${error.message}<//>`;
  if (!value) return html`<p class="quiet" role="status">Loading…</p>`;
  if (!value.total) return html`<${Message} title="The bin is empty">What you delete stays here for 30 days.<//>`;
  return html`
    <div id="bin" class="page" tabindex="-1">
      <div class="row">
        <h2>${plural(value.total, "item")} in the bin</h2>
        <button class="once" onClick=${restoreBin}>Restore all</button>
        <button class="danger" onClick=${() => setToEmpty(value)}>Empty the bin</button>
      </div>
      <p class="quiet">Each stays for 30 days, and comes back with its captions and metadata.</p>
      <ul>${value.items.map((item) => html`<${Item} key=${item.entry} item=${item} />`)}</ul>
      ${value.hasMore && html`<button onClick=${() => setCount(count + PAGE)}>Show more</button>`}
      ${toEmpty && html`
        <${Confirm} title="Delete ${plural(toEmpty.total, "item")} for good?" action="Delete for good"
          onConfirm=${() => emptyBin(toEmpty.items[0])} onClose=${() => setToEmpty(null)}>
          <p>This can't be undone. Files in your folders stay where they are.</p>
        <//>`}
    </div>`;
}
