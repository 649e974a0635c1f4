// Shows names and texts in the pieces that matter: a file's ending, and the words that matched.

import { html } from "../ui.js";

/** Shows a name or a path that may wrap after a separator, but never in or just before its ending. */
export function FileName({ name }) {
  const [, stem, ending] = name.match(/^(.*?)([^/]{0,3}\.[\p{L}\p{N}]{1,5})?$/su);
  const pieces = stem.split(/(?<=[/_])/).flatMap((piece, index) => (index ? [html`<wbr />`, piece] : [piece]));
  return html`<bdi>${pieces}${ending && html`<span class="ending">${ending}</span>`}</bdi>`;
}

/** Shows a text with each of its `spans` marked. Spans count code points. */
export function Marked({ text, spans }) {
  const characters = [...text], nodes = [];
  let position = 0;
  for (const [start, end] of spans.toSorted((a, b) => a[0] - b[0])) {
    if (end <= position) continue;
    const from = Math.max(start, position);
    nodes.push(characters.slice(position, from).join(""), html`<mark>${characters.slice(from, end).join("")}</mark>`);
    position = end;
  }
  return [...nodes, characters.slice(position).join("")];
}
