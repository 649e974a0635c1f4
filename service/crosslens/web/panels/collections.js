// Lets the user switch between collections, and lets an admin create, set up and delete them.

import * as api from "../state/api.js";
import { splitWords } from "../state/fields.js";
import { state } from "../state/store.js";
import { attempt } from "../state/toasts.js";
import { html, submitted, useDraft, useLoaded, useState } from "../ui.js";
import { day, plural } from "../words.js";
import { Confirm } from "./confirm.js";

const NAME_RULE = "Up to 64 ASCII letters, digits, dots, dashes and underscores, starting with a letter or a digit.";

/** Another collection gets a new page, so that no query, selection, draft or Undo reaches across. */
const linkToCollection = (collection, view) => `./?${new URLSearchParams({ collection, ...(view && { view }) })}`;

export function Switcher() {
  const { collections, info, address, lost } = state;
  if (collections.length < 2 || lost) return null;
  function onChange({ target }) {
    const link = linkToCollection(target.value, address.view);
    target.value = info.collection; // The user may yet choose to stay, for an unsaved draft.
    location.assign(link);
  }
  return html`
    <select id="collection" aria-label="Collection" value=${info.collection} onChange=${onChange}>
      ${collections.map((name) => html`<option key=${name} value=${name}>${name}</option>`)}
    </select>`;
}

export const CollectionChoice = () => html`
  <section id="choice" class="message">
    <h2>${state.lost}</h2>
    ${!state.collections.length && html`<p>Your key has no collection left. Ask whoever gave it to you for another.</p>`}
    <div class="row">${state.collections.map((name) => html`<a class="button" href=${linkToCollection(name)}>Open ${name}</a>`)}</div>
  </section>`;

const contentsOf = ({ counts, videos }) => `${plural(counts.images, "photo")}, ${plural(videos, "video")} and ${plural(counts.texts, "text")}`;

function KeywordFields({ collection: { name, keyword_fields: saved }, onSaved }) {
  const scope = useDraft(saved === null ? "all" : saved.length ? "some" : "none"), fields = useDraft(saved?.join(", ") ?? "");
  const save = () => attempt({ what: "Saving", doing: "Saving…", key: `settings ${name}` }, async () => {
    await api.collection(name); // Saving would create it again, if it has been deleted.
    await api.putCollection(name, { keyword_fields: { all: null, none: [], some: splitWords(fields.value) }[scope.value] });
    onSaved();
    return { text: `Saved the settings of “${name}”.` };
  });
  return html`
    <form class="row labelled" onSubmit=${submitted(save)}>
      <label>Keywords may match
        <select ...${scope}><option value="all">every field</option><option value="some">only these fields</option><option value="none">no field</option></select>
      </label>
      ${scope.value === "some" && html`<label class="wide">Fields<input required placeholder="captions, metadata.title" ...${fields} /></label>`}
      <button>Save</button>
    </form>`;
}

function ConfirmDeletion({ collection, onClose }) {
  const { name } = collection, typed = useDraft("");
  const remove = () => attempt({ what: "The deletion", doing: `Deleting “${name}”…`, key: `collection ${name}` }, async () => {
    const isErased = await api.deleteCollection(name);
    return { text: `Deleted the collection “${name}”.${isErased ? "" : " Some of its data will be erased later."}` };
  });
  return html`
    <${Confirm} title="Delete “${name}” for good?" action="Delete for good" isAllowed=${typed.value === name} onConfirm=${remove} onClose=${onClose}>
      <p>It has ${contentsOf(collection)}. They don't go to a bin, so this can't be undone. Files in your folders stay where they are.</p>
      <label>Type its name to confirm<input autocomplete="off" autocapitalize="off" ...${typed} /></label>
    <//>`;
}

/** Asking for a collection's counts opens it on the server, so that waits until the user wants them. */
function Collection({ name }) {
  const [isOpen, setOpen] = useState(false), [isAsking, setAsking] = useState(false);
  const { value, error, retry } = useLoaded(isOpen && name, (signal) => api.collection(name, signal), isAsking);
  return html`
    <li class="card">
      <div class="row">
        <strong>${name}</strong>
        ${name === state.info.collection ? html`<span class="quiet">You are here</span>` : html`<a href=${linkToCollection(name)} aria-label="Open ${name}">Open</a>`}
        <button aria-expanded=${isOpen} aria-label="Settings of ${name}" onClick=${() => setOpen(!isOpen)}>Settings</button>
      </div>
      ${error && html`<p role="alert">${error.message}</p>`}
      ${value && html`
        <p>${contentsOf(value)}, searched with the model “${value.model}”.${value.created && ` Created on ${day(value.created.slice(0, 10))}.`}</p>
        <${KeywordFields} collection=${value} onSaved=${retry} />
        ${name !== "default" && html`<div><button class="danger" onClick=${() => setAsking(true)}>Delete this collection</button></div>`}
        ${isAsking && html`<${ConfirmDeletion} collection=${value} onClose=${() => setAsking(false)} />`}`}
    </li>`;
}

function NewCollection() {
  const [name, setName] = useState("");
  const create = () => attempt({ what: "Creating it", doing: `Creating “${name}”…`, key: `collection ${name}` }, async () => {
    if (!(await api.putCollection(name, {}))) return { text: `There is already a collection “${name}”.` };
    setName("");
    return { text: `Created the collection “${name}”.` };
  });
  return html`
    <form class="row labelled" onSubmit=${submitted(create)}>
      <label class="wide">Name of a new collection
        <input required pattern="[A-Za-z0-9][A-Za-z0-9._\\-]{0,63}" title=${NAME_RULE} autocomplete="off" autocapitalize="off" value=${name}
          onInput=${(event) => setName(event.target.value)} />
      </label>
      <button class="primary">Create</button>
    </form>`;
}

export const Collections = () => html`
  <h2>Collections</h2>
  <p class="quiet">Each has its own photos, folders and bin.</p>
  ${state.info.caller.has_all_collections && html`<${NewCollection} />`}
  <ul id="collections" tabindex="-1">${state.collections.map((name) => html`<${Collection} key=${name} name=${name} />`)}</ul>`;
