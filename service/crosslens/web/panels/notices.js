// Shows what the user should know in every view: the server's state, indexing, uploads, and the last action.

import { FileName } from "../gallery/names.js";
import { isIndexing } from "../state/server.js";
import { set, state } from "../state/store.js";
import { dismiss, sentences, undo } from "../state/toasts.js";
import { html, useLayoutEffect, useRef } from "../ui.js";
import { number, plain, plural } from "../words.js";
import { ViewLink } from "./header.js";

export const OFFLINE_ADVICE = "Nothing is lost: plug its disk in again. If Crosslens runs in a container, restart that too.";

export const FileList = ({ files, label }) => html`
  <ul class="files" aria-label=${label} tabindex="0">
    ${files.map(({ path, error }) => html`<li><bdi><${FileName} name=${path} /></bdi> <span class="quiet">${plain(error)}</span></li>`)}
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

export function timeLeft({ seconds_left: seconds }) {
  if (seconds == null) return "";
  if (seconds < 60) return "Under a minute left.";
  const minutes = seconds < 3570 ? Math.round(seconds / 60) : 10 * Math.round(seconds / 600), hours = Math.floor(minutes / 60);
  return `${sentences("About", hours && `${hours} h`, minutes % 60 && `${minutes % 60} min`)} left.`;
}

function Indexing({ report }) {
  const { done, total, not_seen: offline, error } = report;
  const progress = report.state === "listing" ? "Looking through the folders." : `Indexing: ${number(done)} of ${plural(total, "file")}.`;
  const text = sentences(
    isIndexing(report) && sentences(progress, timeLeft(report), "You can search already."),
    error && "A folder can't be indexed.",
    offline && `The folder of ${plural(offline, "photo")} is offline. ${OFFLINE_ADVICE}`,
  );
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
    ${uploads && !address.photo && html`<${Uploads} report=${uploads} />`}`;
}

/** Shows a toast's text, and the button that undoes it, or else the step before it. */
export function Outcome({ toast, buttonRef }) {
  const step = toast.undo ? toast : toast.earlier;
  return html`
    <span role="status">${toast.text}${step && step !== toast && html` <span class="quiet earlier">Before that: ${step.text}</span>`}</span>
    ${step && html`<button ref=${buttonRef} class="primary once" onClick=${() => undo(step)}>${step.action}</button>`}`;
}

export function Messages() {
  const { toast, trouble, isBusy, keyPrompt, uploads, address: { photo } } = state, button = useRef();
  // A deletion removes the control that had the focus, so the Undo button gets it.
  useLayoutEffect(() => {
    if (!toast?.takesFocus || photo) return;
    toast.takesFocus = false;
    setTimeout(() => document.activeElement.matches("input:not([type=checkbox]), textarea") || button.current?.focus({ preventScroll: true }));
  }, [toast, photo]);
  return html`
    ${trouble && !keyPrompt && html`<p id="trouble" class="card" role="alert">${trouble} This page keeps trying.</p>`}
    ${isBusy && html`<p id="busy" class="card" role="status">The server is busy. Trying again…</p>`}
    ${uploads && photo && html`<${Uploads} report=${uploads} />`}
    ${toast && toast.photo !== photo && html`
      <section id="toast" class="card row tight" aria-label="The last action">
        <${Outcome} toast=${toast} buttonRef=${button} />
        <button aria-label="Dismiss this message" onClick=${dismiss}>×</button>
      </section>`}`;
}
