// Shows each group of duplicates, with its images side by side.

import { FileName } from "../gallery/names.js";
import { openPhoto } from "../state/address.js";
import * as api from "../state/api.js";
import { keepOnly, remove } from "../state/curation.js";
import { state } from "../state/store.js";
import { Message, html, useLoaded, useState } from "../ui.js";
import { bytes, moment, number, plural } from "../words.js";

const PAGE = 20, SIDE_BY_SIDE = 12;

const Copy = ({ copy, isBest, others }) => html`
  <li>
    <button class="picture" aria-label="Open ${copy.name}" onClick=${() => openPhoto({ photo: copy.id })}>
      <img alt="" loading="lazy" src=${api.pictureUrl(copy.id, "thumbnail")} />
    </button>
    <strong dir="auto"><${FileName} name=${copy.name} /></strong>
    <span>${copy.width} × ${copy.height}, ${bytes(copy.size)} ${isBest && html`<mark>Best</mark>`}</span>
    <span class="quiet">${[copy.date && moment(copy.date), copy.source ? `in ${copy.source}` : "uploaded",
      copy.companions.length && `with ${plural(copy.companions.length, "other file")}`].filter(Boolean).join(", ")}</span>
    <span>${[copy.captions && plural(copy.captions, "caption"), copy.fields && `${plural(copy.fields, "field")} of metadata`].filter(Boolean).join(", ")}</span>
    ${state.info.can_write && html`
      <div class="row">
        <button class="once ${isBest ? "primary" : ""}" aria-label="Keep only this: ${copy.name}" onClick=${() => keepOnly(copy, others)}>Keep only this</button>
        <button class="danger once" aria-label="Delete ${copy.name}" onClick=${() => remove([copy])}>Delete</button>
      </div>`}
  </li>`;

function Group({ group }) {
  // Only what is on the screen can be deleted. The rest follows once that is gone.
  const copies = group.images.slice(0, SIDE_BY_SIDE), more = group.count - copies.length;
  return html`
    <section class="card copies">
      <h3>${number(group.count)} ${group.identical ? "identical files" : "pictures that look the same"}${more > 0 && `, of which ${copies.length} are shown`}</h3>
      <ul>
        ${copies.map((copy) => html`
          <${Copy} key=${copy.id} copy=${copy} isBest=${copy.id === group.best} others=${copies.filter((other) => other !== copy)} />`)}
      </ul>
    </section>`;
}

export function Duplicates() {
  const [count, setCount] = useState(PAGE);
  const { value, error, retry } = useLoaded("copies", (signal) => api.firstOf(count, (page) => api.duplicates(page, signal)), count);
  if (error) return html`<${Message} title="That didn't work" action="Try again" onAction=${retry}>${error.message}<//>`;
  if (!value) return html`<p class="quiet" role="status">Looking for copies…</p>`;
  const groups = (state.duplicates = value.items);
  const waiting = value.uncompared > 0 && `${plural(value.uncompared, "picture has", "pictures have")} yet to be compared, so more may come.`;
  if (!groups.length && waiting) return html`<${Message} title="No duplicates so far">${waiting}<//>`;
  if (!groups.length) return html`<${Message} title="There are no duplicates">No picture is in the library twice.<//>`;
  return html`
    <div id="duplicates" class="page" tabindex="-1">
      <h2>${value.hasMore && "Over "}${plural(groups.length, "group")} of copies</h2>
      <p class="quiet">The copy that you keep gets the others' captions and tags, and the others go to the bin. ${waiting}</p>
      ${groups.map((group) => html`<${Group} key=${group.best} group=${group} />`)}
      ${value.hasMore && html`<button onClick=${() => setCount(count + PAGE)}>Show more</button>`}
    </div>`;
}
