// Shows one photo in a dialog, with why it matched and what can be done with it.

import { FileName } from "../gallery/names.js";
import { viewOf } from "../gallery/tile.js";
import { searcherFor, wordsOf } from "../search/request.js";
import { amend, closePhoto, go, isSearch, searchFor } from "../state/address.js";
import * as api from "../state/api.js";
import { remove } from "../state/curation.js";
import { exampleFields, examplesOf } from "../state/examples.js";
import { state } from "../state/store.js";
import { html, submitted, useEffect, useListener, useLoaded, useModal, useRef, useState } from "../ui.js";
import { Details } from "./details.js";
import { Explanation, guessesOf, marksOf } from "./explanation.js";
import { MIDDLE, Stage, isVideo } from "./stage.js";

const LOADED_AROUND = 10, SAME_MOMENT = 0.02;

function neighbour(list, position, step) {
  for (let next = position + step; list?.hits.has(next); next += step) if (viewOf(list.hits.get(next)).photo) return list.hits.get(next);
}

/** Explains by a search that is filtered to this photo, since a search also finds its best tile or frame. */
function explain(id, text, isQuery, signal) {
  const options = { target: "images", filter: { id }, explain: true, k: 1 };
  if (isQuery) return searcherFor(state.address)({ ...options, group_by: null, exclude_examples: false }, signal);
  return api.search({ ...options, terms: [{ text }], keywords: false }, signal);
}

function hintFor(image, marks, part) {
  const isTouch = matchMedia("(pointer: coarse)").matches;
  if (part) return isTouch ? "Drag across the photo to choose the part." : "Drag across the photo, or use the arrow keys, with Shift to size the part.";
  if (marks.some(({ boxes }) => boxes.length)) return `${isTouch ? "Tap" : "Point at"} a word or the photo to see where it was found.`;
  return isTouch ? "Swipe for the next photo." : isVideo(image) ? "" : "Drag across the photo to search by a part of it.";
}

/** Adds an example to the search, which keeps its words and its other examples. */
function refine(example) {
  const { address } = state, isOther = (other) => ["id", "box", "at"].some((name) => other[name] !== example[name]);
  go({ q: "", with: wordsOf(address), ...exampleFields([...examplesOf(address).filter(isOther), example]) });
}

function Actions({ image, part, isZoomed, setZoomed, shown, on }) {
  const { address, info } = state, { id, file, companions } = image;
  function removeThis() {
    remove([{ id, companions, path: file.path }]);
    closePhoto();
  }
  return html`
    <div class="row">
      <button class="primary" onClick=${on.search}>${part ? "Search this part" : "More like this"}</button>
      ${isSearch(address) && !address.view && html`
        <button title="Add it to this search as an example" onClick=${() => refine({ ...shown(), isLiked: true })}>More of this</button>
        <button title="Add it to this search as what to avoid" onClick=${() => refine({ ...shown(), isLiked: false })}>Less of this</button>`}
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
function Photo({ id, list, listed, step, tried, setTried }) {
  const { address } = state, { value: image, error } = useLoaded(id, (signal) => api.image(id, signal));
  const [chosen, setChosen] = useState(null), [lit, setLit] = useState(null), [part, setPart] = useState(null);
  const [isZoomed, setZoomed] = useState(false), [trouble, setTrouble] = useState(null);
  const caption = image?.captions.find((stored) => stored.id === address.caption)?.text;
  const query = address.caption || address.view ? "" : wordsOf(address), text = chosen ?? caption ?? query, isQuery = text === query;
  const explanation = useLoaded(text, (signal) => explain(id, text, isQuery, signal)), answer = explanation.value;
  const explained = answer?.results[0], hit = chosen ? explained : listed ?? explained, marks = marksOf(explained);
  const at = hit?.at ?? explained?.at, player = useRef();

  // After a reload or from a link, the list may not have come as far as this photo.
  useEffect(() => {
    const controller = new AbortController();
    if (image && list?.isReady && !listed) list.seek({ id: address.caption || id, date: image.date }, controller.signal);
    return () => controller.abort();
  }, [list, list?.isReady, image?.date, Boolean(image)]);

  useListener("keydown", (event) => {
    if (event.key !== "Escape" || !part) return;
    event.preventDefault(); // This keeps the dialog open.
    setPart(null);
  });

  /** Returns what is on the screen as an example: the photo, its selected part, or the video's moment. */
  function shown() {
    const time = player.current?.readyState ? player.current.currentTime : at, moment = Math.abs(time - at) < SAME_MOMENT ? at : time;
    return { id, box: part && part.map((side) => side.toFixed(3)).join(","), at: moment ? String(Number(moment.toFixed(3))) : null };
  }
  function choose(sentence) {
    if (sentence === text && explanation.error) explanation.retry();
    setChosen(sentence);
  }
  const on = {
    step,
    light: setLit,
    select: setPart,
    trouble: setTrouble,
    search: () => searchFor({ ...exampleFields([{ ...shown(), isLiked: true }]), target: "" }),
  };
  const faults = [error?.message ?? explanation.error?.message, trouble, answer && !explained && "This photo isn't of the date or place that the sentence names."];
  const name = image?.name ?? listed?.name, guesses = image && explained ? guessesOf(image, answer.interpretation) : [];
  return html`
    <h2 id="viewer-name" title=${name}>${name ? html`<${FileName} name=${name} />` : error ? "No photo" : "Loading…"}</h2>
    ${image
      ? html`<${Stage} key=${state.reconnections} hit=${hit && { ...hit, at }} ...${{ image, marks, lit, part, isZoomed, player, on }} />`
      : html`<div id="stage" />`}
    <div id="about" tabindex="-1">
      <${Explanation} relevance=${isSearch(address) || chosen ? hit?.relevance : null} matches=${hit?.matches ?? []} onLight=${setLit}
        ...${{ text, guesses, marks, lit }} />
      ${faults.filter(Boolean).map((fault) => html`<p role="alert">${fault}</p>`)}
      ${image && html`
        <p id="hint" class="quiet">${hintFor(image, marks, part)}</p>
        <form class="row tight" onSubmit=${submitted(() => choose(tried.trim() || null))}>
          <input dir="auto" aria-label="Try a sentence on this photo" placeholder="Try a sentence on this photo" required value=${tried}
            onInput=${(event) => setTried(event.target.value)} />
          <button>Match</button>
        </form>
        <${Actions} ...${{ image, part, isZoomed, setZoomed, shown, on }} />
        <${Details} image=${image} onExplain=${choose} />`}
    </div>`;
}

export function Viewer({ list, children }) {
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
      <${Photo} key=${`${photo} ${caption}`} id=${photo} list=${list} listed=${list?.hits.get(position)} ...${{ step, tried, setTried }} />
      ${children}
    </dialog>`;
}
