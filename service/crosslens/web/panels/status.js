// Shows each source's state, the background work, and every file that was left out.

import * as api from "../state/api.js";
import { isIndexing } from "../state/server.js";
import { state } from "../state/store.js";
import { html, useLoaded, useState } from "../ui.js";
import { moment, number, plain, plural } from "../words.js";
import { FileList, OFFLINE_ADVICE, timeLeft } from "./notices.js";

const PAGE = 200;
const STATES = {
  online: "Online",
  partly_offline: `Partly offline. ${OFFLINE_ADVICE}`,
  offline: `Offline. ${OFFLINE_ADVICE}`,
};
const WORK = { ocr: "Reading the text in pictures", repair: "Repairing older vectors", catching_up: "Reading older photos' dates and places", duplicates: "Comparing pictures that look alike" };

const Progress = ({ title, report, report: { done, total, waiting } }) => html`
  <div class="notice work">
    <span>${title}: ${number(done)} of ${number(total)}.${waiting > 0 && ` ${number(waiting)} wait for their files.`} ${timeLeft(report)}</span>
    <progress aria-label=${title} max=${total || 1} value=${total ? done : 1} />
  </div>`;

function Files({ source: { name, indexing }, title, skipped }) {
  const [count, setCount] = useState(0), subject = count ? name : null;
  const load = (signal) => api.firstOf(count, (page) => api.sourceFiles(name, { ...page, skipped }, signal));
  const { value, error } = useLoaded(subject, load, count, JSON.stringify(indexing));
  return html`
    <details onToggle=${({ target }) => setCount(target.open ? PAGE : 0)}>
      <summary>${title}</summary>
      ${error && html`<p role="alert">${error.message}</p>`}
      ${value && html`<${FileList} files=${value.items} label=${title} />`}
      ${value?.hasMore && html`<button class="link" onClick=${() => setCount(2 * count)}>Show more</button>`}
    </details>`;
}

function Source({ source }) {
  const { name, path, images, missing, deleted, scanned, indexing: report } = source;
  const counts = [plural(images, "photo or video", "photos and videos"), missing && `${number(missing)} missing`, deleted && `${number(deleted)} deleted here`];
  const unread = report ? report.failed + report.bad_sidecars.length : 0;
  return html`
    <section class="card source" aria-label=${name}>
      <h3 dir="auto">${name}</h3>
      <p class="quiet" dir="auto">${path}</p>
      <p class=${source.state === "online" ? "" : "danger"}><strong>${STATES[source.state] ?? source.state}</strong></p>
      <p>${counts.filter(Boolean).join(", ")}. ${scanned ? `Last scanned on ${moment(scanned)} UTC.` : "It hasn't been scanned whole yet."}</p>
      ${!report && html`<p class="quiet">This server doesn't watch it.</p>`}
      ${source.watch_warning && html`<p class="danger">${source.watch_warning}</p>`}
      ${isIndexing(report) && html`<${Progress} title="Indexing" report=${report} />`}
      ${report?.error && html`<p role="alert">${plain(report.error)}</p>`}
      ${report?.warnings.length > 0 && html`
        <p class="danger">The caption file has faults, so no caption was deleted.</p>
        <ul class="files" tabindex="0" aria-label="Faults of the caption file">${report.warnings.map((line) => html`<li>${line}</li>`)}</ul>`}
      ${unread > 0 && html`<${Files} source=${source} title="${plural(unread, "file")} couldn't be read" skipped=${false} />`}
      ${report?.skipped_files.length > 0 && html`<${Files} source=${source} title="Skipped files and folders" skipped />`}
    </section>`;
}

export function Status() {
  const { info } = state, { value: sources, error } = useLoaded("sources", api.sources, JSON.stringify(info.indexing));
  const work = Object.entries(WORK).filter(([name]) => info[name]);
  return html`
    <div id="status" class="page">
      <h2>The library</h2>
      <p>${plural(info.counts.images, "photo")}, ${plural(info.videos, "video")} and ${plural(info.counts.texts, "text")},
        ${` searched with the model “${info.model.name}”.`}</p>
      ${work.length > 0 && html`<section class="card">${work.map(([name, title]) => html`<${Progress} title=${title} report=${info[name]} />`)}</section>`}
      <h2>Folders</h2>
      ${error && html`<p role="alert">${error.message}</p>`}
      ${sources?.map((source) => html`<${Source} key=${source.name} source=${source} />`)}
      ${sources?.length === 0 && html`<p class="quiet">No folder is indexed. Start Crosslens with one, and it is kept indexed.</p>`}
    </div>`;
}
