// Shows why a photo matched: the query with its things, their boxes, and the keywords that were found.

import { colourOf } from "../search/chips.js";
import { RELEVANT } from "../search/request.js";
import { html } from "../ui.js";
import { isFiller, percent } from "../words.js";

const FAINT = 0.1, NOTABLE = 0.5;
const FIELDS = new Map([["picture", "the picture"], ["captions", "a caption"], ["about.people", "the people"], ["name", "the name"], ["id", "the id"], ["text", "the text"]]);

function thingMark({ text, span, role, box, chance: probability }, index) {
  const isUnwanted = role === "unwanted";
  return {
    span,
    boxes: [box],
    label: `${text} ${percent(probability)}`,
    kind: `${colourOf(index)} ${probability < RELEVANT ? "unsure" : ""}`,
    probability,
    isUnwanted,
    isDrawn: probability >= (isUnwanted ? RELEVANT : FAINT), // An absent thing has a box too.
  };
}

function wordMark({ text, span, regions }) {
  const boxes = regions.filter(({ box, weight }) => box && weight >= NOTABLE * regions[0].weight).map(({ box }) => box);
  return { span, boxes, label: text, kind: "colour-0", isWord: true };
}

/** Returns what to mark in a photo: its things, or else the words that name something. */
export function marksOf(hit) {
  if (hit?.things?.length) return hit.things.map(thingMark);
  return (hit?.alignments ?? []).filter(({ text }) => !isFiller(text)).map(wordMark).filter(({ boxes }) => boxes.length);
}

/** Returns the index of the mark with the smallest box under a point, since large boxes hold the others. */
export function markAt(marks, [x, y]) {
  const under = marks.flatMap(({ boxes, isDrawn, isWord }, index) => (isDrawn || isWord ? boxes : [])
    .filter(([x1, y1, x2, y2]) => x1 <= x && x <= x2 && y1 <= y && y <= y2)
    .map(([x1, y1, x2, y2]) => ({ index, area: (x2 - x1) * (y2 - y1) })));
  return under.sort((a, b) => a.area - b.area)[0]?.index ?? null;
}

function Sentence({ text, marks, lit, onLight }) {
  const characters = [...text], nodes = []; // Spans count code points.
  let position = 0;
  for (const [index, mark] of [...marks.entries()].sort(([, a], [, b]) => a.span[0] - b.span[0])) {
    const [start, end] = mark.span, light = () => onLight(index);
    if (start < position) continue;
    const ifMouse = (act) => (event) => event.pointerType === "touch" || act();
    nodes.push(characters.slice(position, start).join(""), html`
      <button class="word ${mark.isWord ? "" : mark.kind} ${index === lit ? "lit" : ""}" onFocus=${light} onClick=${light}
        onPointerEnter=${ifMouse(light)} onPointerLeave=${ifMouse(() => onLight(null))} onBlur=${() => onLight((current) => (current === index ? null : current))}>
        ${characters.slice(start, end).join("")}
        ${!mark.isWord && html` <small>${mark.isUnwanted && !mark.isDrawn ? "not seen" : percent(mark.probability)}</small>`}
      </button>`);
    position = end;
  }
  return html`<p id="sentence" dir="auto">${nodes}${characters.slice(position).join("")}</p>`;
}

function Match({ field, text, context }) {
  const start = Math.max(0, context.indexOf(text)), place = FIELDS.get(field) ?? field.replace(/^\w+\./, "");
  return html`
    <li><span class="quiet">In ${place}: </span><bdi>${context.slice(0, start)}<mark>${text}</mark>${context.slice(start + text.length)}</bdi></li>`;
}

export const Explanation = ({ text, relevance, matches, marks, lit, onLight }) => html`
  ${text && html`<${Sentence} ...${{ text, marks, lit, onLight }} />`}
  ${relevance != null && html`<p id="relevance"><strong>${percent(relevance)}</strong> relevant</p>`}
  ${matches.length > 0 && html`<ul id="matches">${matches.slice(0, 8).map((match) => html`<${Match} ...${match} />`)}</ul>`}`;
