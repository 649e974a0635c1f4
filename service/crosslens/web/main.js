// Draws the whole page from the state, whenever that changes.

import { Results } from "./gallery/results.js";
import { SelectionBar, followSelection } from "./gallery/selection.js";
import { Admin } from "./panels/admin.js";
import { Bin } from "./panels/bin.js";
import { CollectionChoice } from "./panels/collections.js";
import { Drop } from "./panels/drop.js";
import { Duplicates } from "./panels/duplicates.js";
import { Header } from "./panels/header.js";
import { KeyDialog } from "./panels/key.js";
import { Messages, Notices } from "./panels/notices.js";
import { Status } from "./panels/status.js";
import { followAddress } from "./state/address.js";
import { followList } from "./state/lists.js";
import { watchServer } from "./state/server.js";
import { onChange, state } from "./state/store.js";
import { dropStrayClicks, html, keepFocus, render } from "./ui.js";
import { Viewer } from "./viewer/viewer.js";

const VIEWS = new Map([["duplicates", Duplicates], ["bin", Bin], ["status", Status], ["admin", Admin]]);

function App() {
  const { address, list, lost } = state, isReady = state.info && !lost, View = VIEWS.get(address.view) ?? Results;
  const isViewing = Boolean(isReady && address.photo);
  // The viewer covers the rest of the page and makes it inert, so these move into it.
  const overlays = html`
    <div id="dock"><${Messages} />${isReady && !isViewing && View === Results && html`<${SelectionBar} />`}</div>
    <${Drop} />`;
  return html`
    <${Header} />
    <main tabindex="-1">
      ${lost ? html`<${CollectionChoice} />` : html`<${Notices} />`}
      ${isReady && html`<${View} list=${list} />`}
    </main>
    ${!isViewing && overlays}
    ${isViewing && html`<${Viewer} list=${View === Results ? list : null}>${overlays}<//>`}
    ${state.keyPrompt && html`<${KeyDialog} />`}`;
}

const root = document.getElementById("app");
onChange(() => {
  const { address, info, lost, collections } = state;
  if (info && !lost && !VIEWS.has(address.view)) followList();
  followSelection();
  document.title = [address.q, collections.length > 1 && !lost && info.collection, "Crosslens"].filter(Boolean).join(" · ");
  render(html`<${App} />`, root);
});
keepFocus(root);
dropStrayClicks();
followAddress();
watchServer();
