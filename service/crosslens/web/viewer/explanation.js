// Why a photo matched: the sentence with its things, and the keywords that were found.

import { html } from "../ui.js";
import { percent } from "../words.js";

const FIELDS = new Map([["picture", "the picture"], ["captions", "a caption"], ["name", "the name"], ["id", "the id"], ["text", "the text"]]);

function Sentence({ text, marks, lit, onLight }) {
  const characters = [...text], nodes = []; // Spans count code points.
  let position = 0;
  for (const [index, mark] of [...marks.entries()].sort(([, a], [, b]) => a.span[0] - b.span[0])) {
    const [start, end] = mark.span, light = () => onLight(index);
    if (start < position) continue;
    const ifMouse = (act) => (event) => event.pointerType === "touch" || act();
    nodes.push(characters.slice(position, start).join(""), html`
      <button class="word ${mark.isWord ? "" : mark.kind} ${index === lit ? "lit" : ""}" onFocus=${light} onClick=${light}
        onPointerEnter=${ifMouse(light)} onPointerLeave=${ifMouse(() => onLight(null))} onBlur=${() => onLight((own) => (own === index ? null : own))}>
        ${characters.slice(start, end).join("")}
        ${!mark.isWord && html` <small>${mark.isUnwanted && !mark.isDrawn ? "not seen" : percent(mark.chance)}</small>`}
      </button>`);
    position = end;
  }
  return html`<p id="sentence" dir="auto">${nodes}${characters.slice(position).join("")}</p>`;
}

function Match({ field, text, context }) {
  const at = Math.max(0, context.indexOf(text)), place = FIELDS.get(field) ?? field.replace(/^\w+\./, "");
  return html`
    <li><span class="quiet">In ${place}: </span><bdi>${context.slice(0, at)}<mark>${text}</mark>${context.slice(at + text.length)}</bdi></li>`;
}

export const Explanation = ({ text, relevance, matches, marks, lit, onLight }) => html`
  ${text && html`<${Sentence} ...${{ text, marks, lit, onLight }} />`}
  ${relevance != null && html`<p id="relevance"><strong>${percent(relevance)}</strong> relevant</p>`}
  ${matches.length > 0 && html`<ul id="matches">${matches.slice(0, 8).map((match) => html`<${Match} ...${match} />`)}</ul>`}`;
