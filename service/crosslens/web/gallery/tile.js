// Shows one hit in a row of the gallery.

import { RELEVANT } from "../search/request.js";
import { openPhoto, searchFor } from "../state/address.js";
import { pictureUrl } from "../state/api.js";
import { state } from "../state/store.js";
import { html, useState } from "../ui.js";
import { clock, percent } from "../words.js";
import { FileName, Marked } from "./names.js";
import { toggle } from "./selection.js";

/** Returns the address's fields that open a hit in the viewer. */
export const viewOf = (hit) => (hit.text == null ? { photo: hit.id, caption: "" } : { photo: hit.image_id, caption: hit.id });

export function Tile({ list, hit, position, style, isActive, onFocus }) {
  const isText = hit.text != null, label = hit.text ?? hit.name, view = viewOf(hit), isSelected = Boolean(state.selected?.has(hit.id));
  const [failedAt, setFailedAt] = useState(), hasPicture = view.photo && failedAt !== state.reconnections;
  const tabindex = isActive ? 0 : -1, select = (event) => toggle(list, position, event.shiftKey);
  function open(event) {
    if (isText) return view.photo ? openPhoto(view) : searchFor({ q: hit.text, target: "" });
    return state.selected ? select(event) : openPhoto(view);
  }
  // A video's thumbnail may show another scene than the one that was found.
  const source = () => (hit.at ? pictureUrl(view.photo, "preview", { at: hit.at, size: 448 }) : pictureUrl(view.photo, "thumbnail"));
  const classes = Object.entries({ tile: true, active: isActive, selected: isSelected, labelled: isText || !hasPicture });
  return html`
    <div class=${classes.filter(([, isOn]) => isOn).map(([name]) => name).join(" ")} style=${style} onFocusIn=${() => onFocus(position)}>
      <button tabindex=${tabindex} title=${label} onClick=${open}>
        ${hasPicture && html`<img alt="" src=${source()} decoding="async" draggable=${false} onError=${() => setFailedAt(state.reconnections)} />`}
        <span class="name" dir="auto">
          ${isText ? html`<${Marked} text=${label} spans=${hit.matches.filter(({ field }) => field === "text").map(({ span }) => span)} />` : html`<${FileName} name=${label} />`}
        </span>
        <span class="badges">
          ${hit.duration != null && html`<span>▶ ${list.isTimeline ? clock(hit.duration) : `at ${clock(hit.at ?? 0)}`}</span>`}
          ${!list.isTimeline && hit.relevance != null && html`
            <span class="relevance ${hit.relevance >= RELEVANT ? "relevant" : ""}">${percent(hit.relevance)}</span>`}
        </span>
      </button>
      ${!isText && html`<input type="checkbox" tabindex=${tabindex} aria-label="Select ${label}" checked=${isSelected} onClick=${select} />`}
    </div>`;
}
