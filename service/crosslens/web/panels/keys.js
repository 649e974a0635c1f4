// Lets an admin list, issue and revoke keys.

import * as api from "../state/api.js";
import { set, state } from "../state/store.js";
import { attempt } from "../state/toasts.js";
import { html, submitted, useLayoutEffect, useLoaded, useRef, useState } from "../ui.js";
import { Confirm } from "./confirm.js";

const ROLES = { read: "Searches and exports", write: "Also adds, changes and deletes", admin: "Also manages keys and collections" };
const localTime = (text) => new Date(text).toLocaleString("en-GB", { dateStyle: "long", timeStyle: "short" });
const isServerOpen = () => !state.info.picture_token;

addEventListener("beforeunload", (event) => state.issuedKey && event.preventDefault());

function Secret({ issued: { name, secret, isFirst } }) {
  const box = useRef(), [note, setNote] = useState("");
  useLayoutEffect(() => box.current.focus(), []);
  async function copy() {
    try {
      await navigator.clipboard.writeText(secret);
      setNote("Copied.");
    } catch { // A page that came over plain HTTP has no clipboard.
      box.current.focus();
      setNote("This browser doesn't let the page copy. The secret is selected, so copy it yourself.");
    }
  }
  return html`
    <section id="secret" class="card" aria-label="The new key">
      <h3>The secret of “${name}”</h3>
      <p>Keep it now, since it is never shown again.${isFirst && " The server needs a key from now on, and this browser uses this one."}</p>
      <div class="row tight">
        <input ref=${box} readonly aria-label="Secret" value=${secret} onFocus=${({ target }) => target.select()} />
        <button onClick=${copy}>Copy</button>
      </div>
      <div class="row"><button class="primary" onClick=${() => set({ issuedKey: null })}>I have kept it</button><span role="status">${note}</span></div>
    </section>`;
}

function NewKey({ onIssued }) {
  const { collections, info: { caller } } = state, isFirst = isServerOpen();
  const [isForAll, setForAll] = useState(false), [error, setError] = useState("");
  function issue({ target }) {
    const form = new FormData(target), [name, role, lastDay] = ["name", "role", "lastDay"].map((field) => form.get(field));
    const wanted = isFirst ? { name, role: "admin" }
      : { name, role, collections: isForAll ? null : form.getAll("collection"), expires: lastDay ? new Date(`${lastDay}T23:59:59`) : null };
    if (wanted.collections?.length === 0) return setError("Choose at least one collection.");
    setError("");
    attempt({ what: "Issuing the key", doing: "Issuing the key…", key: "issue" }, async () => {
      const issued = await api.issueKey(wanted);
      if (isFirst) api.key.set(issued.secret);
      set({ issuedKey: { ...issued, isFirst } });
      onIssued();
      return { text: `Issued the key “${issued.name}”.` };
    });
  }
  return html`
    <form id="new-key" class="card" onSubmit=${submitted(issue)}>
      <h3>${isFirst ? "The first key" : "A new key"}</h3>
      ${isFirst && html`<p>This server needs no key yet. Once you issue one, every browser and program needs a key. So the first is yours, as an admin of all collections.</p>`}
      <div class="row labelled">
        <label class="wide">Name of the key<input name="name" dir="auto" required maxlength="100" autocomplete="off" /></label>
        ${!isFirst && html`
          <label>Role<select name="role">${Object.entries(ROLES).map(([role, rights]) => html`<option value=${role}>${role}: ${rights.toLowerCase()}</option>`)}</select></label>
          <label>Last day, if any<input name="lastDay" type="date" max="9998-12-31" /></label>`}
      </div>
      ${!isFirst && html`
        <fieldset class="row">
          <legend>Its collections</legend>
          ${caller.has_all_collections && html`
            <label><input type="checkbox" checked=${isForAll} onChange=${() => setForAll(!isForAll)} />All, and later ones too</label>`}
          ${!isForAll && collections.map((name) => html`
            <label key=${name}><input type="checkbox" name="collection" value=${name} defaultChecked=${name === state.info.collection} />${name}</label>`)}
        </fieldset>`}
      ${error && html`<p role="alert">${error}</p>`}
      <div><button class="primary">Issue the key</button></div>
    </form>`;
}

function ConfirmRevoking({ apiKey: { id, name }, isOwn, onRevoked, onClose }) {
  const [cascade, setCascade] = useState(false);
  const revoke = () => attempt({ what: "Revoking the key", doing: "Revoking the key…", key: `revoke ${id}` }, async () => {
    await api.revokeKey(id, cascade);
    onRevoked();
    return { text: `Revoked the key “${name}”${cascade ? ", and any that it issued" : ""}.` };
  });
  return html`
    <${Confirm} title="Revoke “${name}”?" action="Revoke for good" onConfirm=${revoke} onClose=${onClose}>
      <p>It stops working at once, and this can't be undone.</p>
      ${isOwn && html`<p class="danger">This browser uses this key. Without another, you get back in only by running “crosslens keys create” on the server.</p>`}
      <label><input type="checkbox" checked=${cascade} onChange=${() => setCascade(!cascade)} />Also revoke the keys that it issued, as you should if it has leaked</label>
    <//>`;
}

function lifeOf({ revoked, expires, suspended }) {
  if (revoked) return `Revoked on ${localTime(revoked)}.`;
  if (expires && new Date(expires) <= Date.now()) return `Expired on ${localTime(expires)}.`;
  if (suspended) return "Suspended, since it came from a backup. “crosslens keys resume” lets it work again.";
  return expires ? `Expires on ${localTime(expires)}.` : "It doesn't expire.";
}

function Key({ apiKey, onRevoked }) {
  const { id, name, role, collections, revoked } = apiKey, [isAsking, setAsking] = useState(false), isOwn = id === state.info.caller.key_id;
  return html`
    <li class="card">
      <div class="row">
        <strong dir="auto">${name}</strong>
        ${isOwn && html`<span class="quiet">Your key</span>`}
        ${!revoked && html`<button class="danger" aria-label="Revoke ${name}" onClick=${() => setAsking(true)}>Revoke</button>`}
      </div>
      <p>Role: ${role}. Collections: ${collections === null ? "all" : collections.map((name) => `“${name}”`).join(", ") || "none are left"}. ${lifeOf(apiKey)}</p>
      <p class="quiet">Issued on ${localTime(apiKey.created)}, with the id ${id}.</p>
      ${isAsking && html`<${ConfirmRevoking} ...${{ apiKey, isOwn, onRevoked }} onClose=${() => setAsking(false)} />`}
    </li>`;
}

export function Keys() {
  const [showsEnded, setShowsEnded] = useState(false), { issuedKey, collections, info } = state;
  const { value: keys, error, retry } = useLoaded("keys", (signal) => api.keys(showsEnded, signal), showsEnded, collections.join(), info.picture_token);
  return html`
    <h2>Keys</h2>
    ${issuedKey ? html`<${Secret} issued=${issuedKey} />` : html`<${NewKey} onIssued=${retry} />`}
    ${error && html`<p role="alert">${error.message}</p>`}
    <ul id="keys" tabindex="-1">${keys?.map((apiKey) => html`<${Key} key=${apiKey.id} apiKey=${apiKey} onRevoked=${retry} />`)}</ul>
    ${!isServerOpen() && html`
      <label><input type="checkbox" checked=${showsEnded} onChange=${() => setShowsEnded(!showsEnded)} />Show revoked and expired keys</label>
      <p class="quiet">Keys from the server's environment work too, and aren't listed.</p>`}`;
}
