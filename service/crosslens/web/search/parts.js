// The parts of a sentence that are shown as chips, and the sentence with one of them taken out.

import { folded, isFiller } from "../words.js";

export const COLOURS = 6;
export const isThing = ({ role }) => role === "wanted" || role === "unwanted";
const isRelation = (part) => part.subject != null;

const anyOf = (words) => `(?:${words.replaceAll(" ", "|")})`;
const JOINING = "and or but with plus just also";
const GLUE = anyOf(`${JOINING} a an the some any of to on in at from that which is are taken`);
const GLUE_BEFORE = new RegExp(`(?:[\\s,;]+|\\b${GLUE}\\b)*$`, "i");
const JOINING_AT_START = new RegExp(`^(?:[\\s,;]+|${anyOf(`${JOINING} on of that is`)}(?=\\s))*`, "i");
const DENIAL = /\b(?:no|not|without|nor|neither|never|except|excluding|lacking|minus|\w+n't)\b.*$/is;
const ALSO_DENIED = /^[\s,]*(?:or|nor|and)?\s*(?:an?|any|the)?\s*$/i;

const isQuoted = ({ text }) => /^["“]/.test(text);
const overlap = (a, b) => a.span[0] < b.span[1] && b.span[0] < a.span[1];

/** The query's words that were found as keywords, and whatever is in quotes. */
function keywordsIn(query, hits) {
  const tokens = (text) => folded(text).match(/[\p{L}\p{N}]+/gu) ?? [];
  const found = new Set(hits.flatMap(({ matches }) => matches.flatMap(({ text }) => tokens(text))));
  const wasFound = ({ text }) => !isFiller(text) && tokens(text).every((own) => found.has(own));
  return [...query.matchAll(/["“][^"”]+["”]|[^\s"“”]+/g)].map(({ 0: text, index }) => {
    const start = [...query.slice(0, index)].length;
    return { role: "words", text, span: [start, start + [...text].length] };
  }).filter((word) => isQuoted(word) || wasFound(word));
}

/** In the sentence's order. A thing's colour goes by its `index`, which it also has in a hit's `things`. */
export function partsOf(query, interpretation, hits) {
  const words = keywordsIn(query, hits);
  const read = interpretation
    .map((part, index) => ({ ...part, index, isKeyword: words.some((word) => overlap(word, part)) }))
    .filter((part) => !words.some((word) => isQuoted(word) && overlap(word, part)));
  return [...read, ...words.filter((word) => !read.some((part) => overlap(word, part)))].sort((a, b) => a.span[0] - b.span[0]);
}

export function withoutPart(query, parts, part) {
  const characters = [...query], between = (start, end) => characters.slice(start, end).join("");
  const lengthOf = (match) => (match ? [...match[0]].length : 0);

  function stretchOf({ span: [start, end], role }) {
    const previous = parts.findLast(({ span }) => span[1] <= start), next = parts.find(({ span }) => span[0] >= end);
    const from = previous?.span[1] ?? 0;
    if (role === "unwanted") {
      // In "no cats or dogs", the dogs still need the "no".
      if (next?.role === role && ALSO_DENIED.test(between(end, next.span[0]))) return [start, next.span[0]];
      start -= lengthOf(between(from, start).match(DENIAL));
    }
    return [start - lengthOf(between(from, start).match(GLUE_BEFORE)), end];
  }

  const relations = isThing(part) ? parts.filter(({ subject, other }) => [subject, other].includes(part.index)) : [];
  const kept = [...characters];
  for (const own of [part, ...relations]) {
    const [start, end] = stretchOf(own);
    const after = isRelation(own) ? lengthOf(between(end).match(/^(?:\s+(?:of|side|it|them)\b)*/i)) : 0;
    kept.fill("", start, end + after);
    const joinsTwo = own === part && parts.some(({ index, span }) => index === own.other && span[0] >= end);
    if (isRelation(own) && joinsTwo) kept[start] = " and";
  }
  const rest = kept.join("").replace(/\s+/g, " ").replace(JOINING_AT_START, "").trim();
  return /[\p{L}\p{N}]/u.test(rest) ? rest : "";
}
