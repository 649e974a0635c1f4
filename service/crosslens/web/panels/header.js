// Shows the search box, and the links to the other views.

import { SearchBox } from "../search/box.js";
import { go, goHome, homeLink, linkTo } from "../state/address.js";
import { key } from "../state/api.js";
import { searchByFile } from "../state/examples.js";
import { set, state } from "../state/store.js";
import { RARE_ENDINGS, addPhotos } from "../state/uploads.js";
import { html, submitted, useRef } from "../ui.js";
import { isAdmin } from "./admin.js";
import { Switcher } from "./collections.js";

/** Returns a link's click handler. The page follows the link itself, unless it is to open in another tab. */
export const followed = (act) => (event) => event.ctrlKey || event.metaKey || event.shiftKey || submitted(act)(event);

export const ViewLink = ({ view, children }) => html`
  <a href=${linkTo({ view, photo: "" })} aria-current=${state.address.view === view ? "page" : null}
    onClick=${followed(() => go({ view }))}>${children}</a>`;

function FilePicker({ multiple, onPick, children }) {
  const input = useRef();
  function onChange({ target }) {
    if (target.files.length) onPick([...target.files]);
    target.value = "";
  }
  return html`
    <button onClick=${() => input.current.click()}>${children}</button>
    <input ref=${input} type="file" hidden multiple=${multiple} accept=${["image/*", ...RARE_ENDINGS].join()} onChange=${onChange} />`;
}

export function Header() {
  const { info } = state;
  return html`
    <header>
      <h1><a id="home" aria-label="Crosslens" href=${homeLink()} onClick=${followed(goHome)}><img src="web/icon.svg" alt="" width="28" height="28" /><span>Crosslens</span></a></h1>
      <${Switcher} />
      <${SearchBox} />
      <div id="pickers" class="row">
        <${FilePicker} onPick=${([file]) => searchByFile(file)}>By image<//>
        ${info?.can_write && html`<${FilePicker} multiple onPick=${addPhotos}>Add photos<//>`}
      </div>
      <nav class="row" aria-label="Views">
        <${ViewLink} view="">Photos<//>
        <${ViewLink} view="duplicates">Duplicates<//>
        ${info?.can_write && html`<${ViewLink} view="bin">Bin<//>`}
        <${ViewLink} view="status">Status<//>
        ${isAdmin() && html`<${ViewLink} view="admin">Admin<//>`}
        ${(info || state.lost) && key.get() && html`
          <button class="link" onClick=${() => set({ keyPrompt: "change" })}>${info?.can_write === false ? "Read-only key" : "Key"}</button>`}
      </nav>
    </header>`;
}
