// Shows what the user should know in every view: the server's state, indexing, uploads, and the last action.

import { dismiss, undo } from "../state/curation.js";
import { isIndexing } from "../state/server.js";
import { set, state } from "../state/store.js";
import { html, useLayoutEffect, useRef } from "../ui.js";
import { number, plain, plural } from "../words.js";
import { ViewLink } from "./header.js";

export const FileList = ({ files, label }) => html`
  <ul class="files" aria-label=${label} tabindex="0">
    ${files.map(({ path, error }) => html`<li><bdi>${path}</bdi> <span class="quiet">${plain(error)}</span></li>`)}
  </ul>`;

function Uploads({ report: { total, done, added, known, failures, running, current } }) {
  const outcome = [`Added ${plural(added, "photo")}.`, known && `${number(known)} already here.`, failures.length && `${number(failures.length)} not added.`];
  return html`
    <section id="uploads" class="card notice" aria-label="Uploads">
      <span role="status">${running ? `Adding ${number(Math.min(total, done + 1))} of ${number(total)}: ${current}` : outcome.filter(Boolean).join(" ")}</span>
      ${running
        ? html`<progress aria-label="Uploading" max=${total || 1} value=${done} />`
        : html`<button onClick=${() => set({ uploads: null })}>Dismiss</button>`}
      ${failures.length > 0 && html`<${FileList} files=${failures} label="Files that weren't added" />`}
    </section>`;
}

function Indexing({ report }) {
  const { done, total, not_seen: offline, error } = report;
  const progress = report.state === "listing" ? "Looking through the folders." : `Indexing: ${number(done)} of ${plural(total, "file")}.`;
  const text = isIndexing(report) ? `${progress} You can search already.`
    : error ? "A folder can't be indexed."
    : offline ? `The folder of ${plural(offline, "photo")} is offline. Nothing is lost: plug its disk in again.` : "";
  return text && html`
    <section id="indexing" class="card notice" aria-label="Indexing">
      <span>${text}</span>
      ${report.state === "indexing" && html`<progress aria-label="Indexing" max=${total || 1} value=${done} />`}
      <${ViewLink} view="status">Details<//>
    </section>`;
}

const Upgrade = ({ report: { done, total, reason } }) => html`
  <section id="upgrade" class="card notice" aria-label="A newer model">
    <span>${reason ? `The move to a newer model waits. ${reason}` : `Moving to a newer model${total ? `: ${number(done)} of ${number(total)}` : ""}. You can search meanwhile.`}</span>
    ${!reason && html`<progress aria-label="Moving to a newer model" max=${total || 1} value=${done} />`}
  </section>`;

export function Notices() {
  const { info, uploads, address, trouble } = state;
  return html`
    ${!info && !trouble && html`<p class="quiet" role="status">Loading…</p>`}
    ${info?.indexing && address.view !== "status" && html`<${Indexing} report=${info.indexing} />`}
    ${info?.upgrade && html`<${Upgrade} report=${info.upgrade} />`}
    ${uploads && html`<${Uploads} report=${uploads} />`}`;
}

export function Toast() {
  const { toast, trouble, isBusy, keyPrompt } = state, button = useRef();
  // A deletion removes the control that had the focus, so the Undo button gets it.
  useLayoutEffect(() => {
    if (toast?.takesFocus && !state.address.photo) setTimeout(() => button.current?.focus({ preventScroll: true }));
  }, [toast, state.address.photo]);
  return html`
    ${trouble && !keyPrompt && html`<p id="trouble" class="card" role="alert">${trouble} This page keeps trying.</p>`}
    ${isBusy && html`<p id="busy" class="card" role="status">The server is busy. Trying again…</p>`}
    ${toast && toast.photo !== state.address.photo && html`
      <section id="toast" class="card row tight" aria-label="The last action">
        <span role="status">${toast.text}</span>
        ${toast.undo && html`<button ref=${button} class="primary" onClick=${undo}>${toast.action}</button>`}
        <button aria-label="Dismiss this message" onClick=${dismiss}>×</button>
      </section>`}`;
}
