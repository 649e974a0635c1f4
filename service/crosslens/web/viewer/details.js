// Shows what is known of a photo, and the form that edits its captions and metadata.

import { FileName } from "../gallery/names.js";
import { Outcome } from "../panels/notices.js";
import { dropDraft, saveDraft, startDraft } from "../state/editing.js";
import { wordsIn } from "../state/fields.js";
import { set, state } from "../state/store.js";
import { html, submitted, useLayoutEffect, useRef } from "../ui.js";
import { bytes, clock, moment, plural, shown } from "../words.js";

const Facts = ({ id, facts }) => html`
  <dl id=${id}>${facts.map(([name, value]) => html`<dt dir="auto">${name}</dt><dd dir="auto">${value}</dd>`)}</dl>`;

function factsOf({ file, exif, date, date_source: dateSource, place, about, companions }) {
  return [
    [dateSource === "file" ? "Changed" : "Taken", date && moment(date)],
    ["Place", [...new Set([place?.city, place?.region, place?.country])].filter(Boolean).join(", ") || place?.written],
    ["Path", file.path && html`<${FileName} name=${`${file.source}/${file.path}`} />`],
    ["Size", file.width && `${file.width} × ${file.height}, ${bytes(file.size)}`],
    ["Length", file.duration && clock(file.duration)],
    ["Camera", exif.model],
    ["Title", about?.title],
    ["Description", about?.description],
    ["People", about?.people?.join(", ")],
    ["Rating", about?.rating && (about.rating < 0 ? "Rejected" : plural(about.rating, "star"))],
    ["Keywords", about?.keywords?.join(", ")],
    ["With it", companions.length && `${plural(companions.length, "other file")} of the same shot`],
  ].filter(([, value]) => value);
}

/** Each word of a list has a frame, so that one with a comma in it doesn't look like two. */
const valueOf = (name, value) => wordsIn(name, value)?.map((word) => html`<bdi class="tag">${word}</bdi> `) ?? shown(value);

function Editor({ id, draft }) {
  const form = useRef(), nextFocus = useRef("textarea, input, button");
  useLayoutEffect(() => {
    if (nextFocus.current) form.current.querySelector(nextFocus.current).focus();
    nextFocus.current = null;
  });
  useLayoutEffect(() => {
    if (draft.error) form.current.lastElementChild.scrollIntoView({ block: "nearest" });
  }, [draft.error]);
  function change(object, changes, focus) {
    if (draft.isSaving) return;
    Object.assign(object, changes);
    draft.isChanged = true;
    nextFocus.current = focus;
    set();
  }
  const field = (row, name) => ({ dir: "auto", readonly: Boolean(draft.isSaving), value: row[name], onInput: (event) => change(row, { [name]: event.target.value }) });
  const captions = draft.captions.filter(({ isRemoved }) => !isRemoved);
  return html`
    <form id="editor" ref=${form} tabindex="-1" onSubmit=${submitted(() => saveDraft(id))}>
      <ul class="captions">
        ${captions.map((caption, index) => html`
          <li key=${caption} class="row tight">
            <textarea aria-label="Caption ${index + 1}" placeholder="A caption" ...${field(caption, "text")} />
            <button type="button" aria-label="Remove caption ${index + 1}" onClick=${() => change(caption, { text: "", isRemoved: true })}>×</button>
          </li>`)}
      </ul>
      <button type="button" class="link"
        onClick=${() => change(draft, { captions: [...draft.captions, { text: "" }] }, ".captions li:last-child textarea")}>Add a caption</button>
      <ul class="fields">
        ${draft.fields.map((row, index) => html`
          <li key=${row} class="row tight">
            <input aria-label="Name of field ${index + 1}" placeholder="Name" ...${field(row, "name")} />
            <textarea aria-label="Value of ${row.name || `field ${index + 1}`}" placeholder="Value" rows="1" ...${field(row, "text")} />
            <button type="button" aria-label="Remove ${row.name || `field ${index + 1}`}"
              onClick=${() => change(draft, { fields: draft.fields.filter((other) => other !== row) })}>×</button>
          </li>`)}
      </ul>
      <button type="button" class="link"
        onClick=${() => change(draft, { fields: [...draft.fields, { name: "", text: "" }] }, ".fields li:last-child input")}>Add a field</button>
      ${draft.error && html`<p role="alert">${draft.error}</p>`}
      <div class="row">
        <button class="primary" aria-disabled=${draft.isSaving}>${draft.isSaving ? "Saving…" : "Save"}</button>
        <button type="button" disabled=${Boolean(draft.isSaving)} onClick=${() => dropDraft(id)}>Cancel</button>
      </div>
    </form>`;
}

export function Details({ image, onExplain }) {
  const { toast } = state, draft = state.drafts.get(image.id), metadata = Object.entries(image.metadata).map(([name, value]) => [name, valueOf(name, value)]);
  return html`
    <${Facts} id="facts" facts=${factsOf(image)} />
    <section id="editable" aria-label="Captions and metadata" tabindex="-1">
      ${draft ? html`<${Editor} id=${image.id} draft=${draft} />` : html`
        <ul id="captions">
          ${image.captions.map(({ text }) => html`
            <li><button dir="auto" title="Show where it is in the photo" onClick=${() => onExplain(text)}>${text}</button></li>`)}
        </ul>
        <${Facts} id="metadata" facts=${metadata} />
        ${state.info.can_write && html`<button class="link" onClick=${() => startDraft(image)}>Edit captions and metadata</button>`}`}
      ${toast?.photo === image.id && html`<p class="row"><${Outcome} toast=${toast} /></p>`}
    </section>`;
}
