// Asks before something is done that can't be undone.

import { html, submitted, useModal } from "../ui.js";

export function Confirm({ title, action, isAllowed = true, onConfirm, onClose, children }) {
  const dialog = useModal();
  function confirm() {
    onClose();
    onConfirm();
  }
  return html`
    <dialog id="confirm-dialog" ref=${dialog} aria-labelledby="confirm-title" onCancel=${submitted(onClose)} onClose=${() => dialog.current && onClose()}>
      <form onSubmit=${submitted(confirm)}>
        <h2 id="confirm-title">${title}</h2>
        ${children}
        <div class="row">
          <button type="button" onClick=${onClose}>Cancel</button>
          <button class="danger" disabled=${!isAllowed}>${action}</button>
        </div>
      </form>
    </dialog>`;
}
