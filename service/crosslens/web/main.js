// Draws the whole page from the state, whenever that changes.

import { Results } from "./gallery/results.js";
import { SelectionBar } from "./gallery/selection.js";
import { Bin } from "./panels/bin.js";
import { Drop } from "./panels/drop.js";
import { Duplicates } from "./panels/duplicates.js";
import { Header } from "./panels/header.js";
import { KeyDialog } from "./panels/key.js";
import { Notices, Toast } from "./panels/notices.js";
import { Status } from "./panels/status.js";
import { followAddress } from "./state/address.js";
import { followList } from "./state/lists.js";
import { watchServer } from "./state/server.js";
import { onChange, state } from "./state/store.js";
import { html, keepFocus, render } from "./ui.js";
import { Viewer } from "./viewer/viewer.js";

const VIEWS = new Map([["duplicates", Duplicates], ["bin", Bin], ["status", Status]]);

function App() {
  const { address, info, list } = state, View = VIEWS.get(address.view) ?? Results;
  return html`
    <${Header} />
    <main tabindex="-1">
      <${Notices} />
      ${info && html`<${View} list=${list} />`}
    </main>
    <div id="dock"><${Toast} />${info && View === Results && html`<${SelectionBar} />`}</div>
    ${info && address.photo && html`<${Viewer} list=${View === Results ? list : null} />`}
    ${state.keyPrompt && html`<${KeyDialog} />`}
    <${Drop} />`;
}

const root = document.getElementById("app");
onChange(() => {
  if (state.info && !VIEWS.has(state.address.view)) followList();
  document.title = state.address.q ? `${state.address.q} · Crosslens` : "Crosslens";
  render(html`<${App} />`, root);
});
keepFocus(root);
followAddress();
watchServer();
