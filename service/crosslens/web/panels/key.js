// Asks for the API key.

import { forgetKey, tryKey } from "../state/server.js";
import { set, state } from "../state/store.js";
import { html, submitted, useModal, useState } from "../ui.js";

const REFUSED = "The server refused that key. Check it and try again.";

export function KeyDialog() {
  const { keyPrompt, info } = state, dialog = useModal(), isOptional = keyPrompt === "change";
  const [typed, setTyped] = useState(""), [error, setError] = useState(keyPrompt === "refused" && "The key in this browser no longer works.");
  const close = () => (isOptional ? set({ keyPrompt: null }) : dialog.current?.open || dialog.current?.showModal());
  const use = () => tryKey(typed.trim()).catch(({ status, message }) => setError(status === 401 ? REFUSED : message));
  return html`
    <dialog id="key-dialog" ref=${dialog} aria-labelledby="key-title" onClose=${close}>
      <form onSubmit=${submitted(use)}>
        <h2 id="key-title">${isOptional ? "Use another key" : "This server needs a key"}</h2>
        ${isOptional && info?.can_write === false && html`<p>Your key is read-only. It can search and export, and can't add, change or delete.</p>`}
        <p class="quiet">Whoever runs the server can give you one. It is kept in this browser.</p>
        ${error && html`<p role="alert">${error}</p>`}
        <div class="row tight">
          <input type="password" aria-label="API key" required pattern=" *[!-~][ -~]*" autocomplete="current-password" value=${typed}
            onInput=${(event) => setTyped(event.target.value)} />
          <button class="primary">Use key</button>
        </div>
        ${isOptional && html`
          <div class="row">
            <button type="button" onClick=${close}>Cancel</button>
            <button type="button" onClick=${forgetKey}>Forget my key</button>
          </div>`}
      </form>
    </dialog>`;
}
