// Shows why a photo matched: the query with its things, their boxes, and the keywords that were found.

import { Marked } from "../gallery/names.js";
import { colourOf } from "../search/parts.js";
import { RELEVANT } from "../search/request.js";
import { html } from "../ui.js";
import { folded, isFiller, percent, plural } from "../words.js";

const FAINT = 0.1, NOTABLE = 0.5;
const CONTEXT = 60; // A match's context has up to so many code points on each side.
const FIELDS = new Map(Object.entries({
  picture: "the picture", captions: "a caption", name: "the name", id: "the id", text: "the text", "file.source": "the folder",
  "about.people": "the people", "about.keywords": "the keywords", "about.title": "the title", "about.description": "the description",
}));

/** Says whether a thing was seen, labelled or both. */
function evidenceOf({ role, visible, seen, labelled, chance }) {
  const label = labelled > 0 ? "labelled" : chance - seen >= FAINT ? "partly labelled" : null;
  if (visible === false) return label ?? "not labelled";
  const isFaint = seen < (role === "unwanted" ? RELEVANT : FAINT);
  const sight = isFaint ? "not seen" : `${seen < RELEVANT ? "maybe seen" : "seen"} ${percent(seen)}`;
  return [sight, label].filter(Boolean).join(", ");
}

function thingMark(thing, index, matches) {
  const { text, span, role, box, seen } = thing;
  const isFace = matches.some((match) => match.field === "about.people" && String(match.box) === String(box));
  // Every thing has a box, but it means something only if the thing was seen there, or if it is a named face.
  const isDrawn = isFace || seen >= (role === "unwanted" ? RELEVANT : FAINT);
  return {
    span,
    boxes: isDrawn ? [box] : [],
    label: isFace ? text : `${text} ${percent(seen)}`,
    kind: `${colourOf(index)} ${isFace || seen >= RELEVANT ? "" : "unsure"}`,
    evidence: evidenceOf(thing),
    isDrawn,
  };
}

function wordMark({ text, span, regions }) {
  const boxes = regions.filter(({ box, weight }) => box && weight >= NOTABLE * regions[0].weight).map(({ box }) => box);
  return { span, boxes, label: text, kind: "colour-0", isWord: true };
}

/** Returns what to mark in a photo: its things, or else the words that name something. */
export function marksOf(hit) {
  if (hit?.things?.length) return hit.things.map((thing, index) => thingMark(thing, index, hit.matches));
  return (hit?.alignments ?? []).filter(({ text }) => !isFiller(text)).map(wordMark).filter(({ boxes }) => boxes.length);
}

/** Returns the index of the mark with the smallest box under a point, since large boxes hold the others. */
export function markAt(marks, [x, y]) {
  const under = marks.flatMap(({ boxes }, index) => boxes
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
        ${mark.evidence && html` <small>${mark.evidence}</small>`}
      </button>`);
    position = end;
  }
  return html`<p id="sentence" dir="auto">${nodes}${characters.slice(position).join("")}</p>`;
}

/** Joins the matches that stand in one another's context into lines. A line `isRepeat` if earlier ones have all its words. */
function linesOf(matches) {
  const lines = [], shown = new Set();
  for (const { field, text, text_id: textId, span: [start, end], context } of matches) {
    const has = (line) => line.field === field && line.textId === textId && start >= line.start
      && [...line.context].slice(start - line.start, end - line.start).join("") === text;
    const line = lines.find(has) ?? { field, textId, context, start: Math.max(0, start - CONTEXT), spans: [], isRepeat: true };
    if (!line.spans.length) lines.push(line);
    line.spans.push([start - line.start, end - line.start]);
    line.isRepeat &&= shown.has(`${field} ${folded(text)}`);
    shown.add(`${field} ${folded(text)}`);
  }
  return lines;
}

function Line({ field, context, start, spans }) {
  const place = FIELDS.get(field) ?? (field.startsWith("place.") ? "the place" : field.replace(/^\w+\./, ""));
  const isCut = [...context].length >= spans[0][1] + CONTEXT;
  return html`<li><span class="quiet">In ${place}: </span><bdi>${start > 0 && "…"}<${Marked} text=${context} spans=${spans} />${isCut && "…"}</bdi></li>`;
}

function Matches({ matches }) {
  const lines = linesOf(matches), repeats = lines.filter(({ isRepeat }) => isRepeat);
  const listOf = (some) => html`<ul>${some.map((line) => html`<${Line} ...${line} />`)}</ul>`;
  return html`
    <div id="matches">
      ${listOf(lines.filter(({ isRepeat }) => !isRepeat))}
      ${repeats.length > 0 && html`<details><summary class="quiet">${plural(repeats.length, "more mention")}</summary>${listOf(repeats)}</details>`}
    </div>`;
}

/** Says which of the query's dates and places the photo's own fields couldn't settle. */
export function guessesOf(image, interpretation) {
  const lacks = { date: image.date_source === "file" && "date of its own", place: !image.place?.country && "position" };
  return Object.entries(lacks).flatMap(([role, what]) => {
    const texts = interpretation.filter((part) => part.required && part.role.endsWith(role)).map(({ text }) => `“${text}”`);
    return what && texts.length ? [`The photo has no ${what}, so ${texts.join(" or ")} is only a guess.`] : [];
  });
}

export const Explanation = ({ text, relevance, matches, guesses, marks, lit, onLight }) => html`
  ${text && html`<${Sentence} ...${{ text, marks, lit, onLight }} />`}
  ${relevance != null && html`<p id="relevance"><strong>${percent(relevance)}</strong> relevant</p>`}
  ${guesses.length > 0 && html`<p id="guesses">${guesses.join(" ")}</p>`}
  ${matches.length > 0 && html`<${Matches} matches=${matches} />`}`;
