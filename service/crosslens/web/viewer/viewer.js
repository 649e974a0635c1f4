// Shows one photo in a dialog, with why it matched and what can be done with it.

import { viewOf } from "../gallery/tile.js";
import { sentenceOf, wordsOf } from "../search/request.js";
import { amend, closePhoto, go, isSearch, searchFor } from "../state/address.js";
import * as api from "../state/api.js";
import { remove } from "../state/curation.js";
import { state } from "../state/store.js";
import { html, submitted, useEffect, useListener, useLoaded, useModal, useRef, useState } from "../ui.js";
import { Details } from "./details.js";
import { Explanation, marksOf } from "./explanation.js";
import { MIDDLE, Stage, isVideo } from "./stage.js";

const LOADED_AROUND = 10;

function neighbour(list, position, step) {
  for (let next = position + step; list?.hits.has(next); next += step) if (viewOf(list.hits.get(next)).photo) return list.hits.get(next);
}

/** Explains a text by a search that is filtered to this photo, since a search also finds its best tile or frame. */
async function explain(id, text, isQuery, signal) {
  const rerank = !isQuery || state.address.rerank !== "off";
  return (await api.search({ terms: [{ text }], filter: { id }, explain: true, k: 1, rerank, keywords: isQuery }, signal)).results[0] ?? null;
}

function hintFor(image, marks, part) {
  const isTouch = matchMedia("(pointer: coarse)").matches;
  if (part) return isTouch ? "Drag across the photo to choose the part." : "Drag across the photo, or use the arrow keys, with Shift to size the part.";
  if (marks.length) return `${isTouch ? "Tap" : "Point at"} a word or the photo to see where it was found.`;
  return isTouch ? "Swipe for the next photo." : isVideo(image) ? "" : "Drag across the photo to search by a part of it.";
}

function refine(id, name) {
  const { address } = state, others = (field) => address[field].filter((other) => other !== id);
  const box = address.like[0] === id ? "" : address.box;
  go({ q: "", with: wordsOf(address), box, like: others("like"), unlike: others("unlike"), [name]: [...others(name), id] });
}

function Actions({ image, part, isZoomed, setZoomed, on }) {
  const { address, info } = state, { id, file, companions } = image;
  function removeThis() {
    remove([{ id, companions, path: file.path }]);
    closePhoto();
  }
  return html`
    <div class="row">
      ${part
        ? html`<button key="part" class="primary" onClick=${on.searchPart}>Search this part</button>`
        : html`<button key="whole" class="primary" onClick=${() => searchFor({ like: id, target: "" })}>More like this</button>`}
      ${isSearch(address) && !address.view && html`
        <button title="Add it to this search as an example" onClick=${() => refine(id, "like")}>More of this</button>
        <button title="Add it to this search as what to avoid" onClick=${() => refine(id, "unlike")}>Less of this</button>`}
    </div>
    <div class="row">
      ${!isVideo(image) && html`
        <button aria-pressed=${Boolean(part)} onClick=${() => on.select(part ? null : MIDDLE)}>Select a part</button>
        <button aria-pressed=${isZoomed} onClick=${() => setZoomed(!isZoomed)}>Zoom</button>`}
      <a class="button" href=${api.pictureUrl(id, "file")} download="">Download</a>
      ${info.can_write && html`<button class="danger" onClick=${removeThis}>Delete</button>`}
    </div>`;
}

/** Fills the dialog. It is mounted anew for each photo, so nothing of the last one can stay. */
function Photo({ id, listed, step, tried, setTried }) {
  const { address } = state, { value: image, error } = useLoaded(id, (signal) => api.image(id, signal));
  const [chosen, setChosen] = useState(null), [lit, setLit] = useState(null), [part, setPart] = useState(null);
  const [isZoomed, setZoomed] = useState(false), [trouble, setTrouble] = useState(null);
  const caption = image?.captions.find((stored) => stored.id === address.caption)?.text;
  const query = address.caption || address.view ? "" : sentenceOf(address), text = chosen ?? caption ?? query, isQuery = text === query;
  const explanation = useLoaded(text, (signal) => explain(id, text, isQuery, signal)), explained = explanation.value;
  const hit = chosen ? explained : listed ?? explained, marks = marksOf(explained);
  const on = {
    step,
    light: setLit,
    select: setPart,
    trouble: setTrouble,
    searchPart: () => searchFor({ like: id, box: part.map((side) => side.toFixed(3)).join(","), target: "" }),
  };
  const faults = [error?.message ?? explanation.error?.message, trouble, explained === null && "This photo isn't of the date or place that the sentence names."];
  return html`
    <h2 id="viewer-name" dir="auto">${image?.name ?? listed?.name ?? (error ? "No photo" : "Loading…")}</h2>
    ${image
      ? html`<${Stage} key=${state.reconnections} hit=${hit && { ...hit, at: hit.at ?? explained?.at }} ...${{ image, marks, lit, part, isZoomed, on }} />`
      : html`<div id="stage" />`}
    <div id="about" tabindex="-1">
      <${Explanation} relevance=${isSearch(address) || chosen ? hit?.relevance : null} matches=${hit?.matches ?? []} onLight=${setLit}
        ...${{ text, marks, lit }} />
      ${faults.filter(Boolean).map((fault) => html`<p role="alert">${fault}</p>`)}
      ${image && html`
        <p id="hint" class="quiet">${hintFor(image, marks, part)}</p>
        <form class="row tight" onSubmit=${submitted(() => setChosen(tried.trim() || null))}>
          <input dir="auto" aria-label="Try a sentence on this photo" placeholder="Try a sentence on this photo" required value=${tried}
            onInput=${(event) => setTried(event.target.value)} />
          <button>Match</button>
        </form>
        <${Actions} ...${{ image, part, isZoomed, setZoomed, on }} />
        <${Details} image=${image} onExplain=${setChosen} />`}
    </div>`;
}

export function Viewer({ list }) {
  const { photo, caption } = state.address, dialog = useModal(), pressed = useRef(), [tried, setTried] = useState("");
  const position = list?.positions.get(caption || photo);
  useEffect(() => {
    if (position != null) list.load(Math.max(0, position - LOADED_AROUND), position + LOADED_AROUND);
  }, [list, position]);
  function step(direction) {
    const next = neighbour(list, position, direction);
    if (next) amend(viewOf(next));
  }
  useListener("keydown", (event) => {
    const direction = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (direction && !event.defaultPrevented && !event.altKey && !event.target.matches("input, textarea, video, .zoomed")) step(direction);
  });
  const stepper = (direction, label, sign) => html`
    <button aria-label=${label} aria-disabled=${!neighbour(list, position, direction)} onClick=${() => step(direction)}>${sign}</button>`;
  return html`
    <dialog id="viewer" ref=${dialog} aria-labelledby="viewer-name" tabindex="-1" onCancel=${submitted(closePhoto)}
      onClose=${() => dialog.current && state.address.photo && closePhoto()}
      onPointerDown=${(event) => (pressed.current = event.target)} onClick=${() => pressed.current === dialog.current && closePhoto()}>
      <div id="steps" class="row tight">
        ${stepper(-1, "Previous photo", "←")}${stepper(1, "Next photo", "→")}
        <button aria-label="Close" autofocus onClick=${closePhoto}>×</button>
      </div>
      <${Photo} key=${`${photo} ${caption}`} id=${photo} listed=${list?.hits.get(position)} ...${{ step, tried, setTried }} />
    </dialog>`;
}
