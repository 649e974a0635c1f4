// Splits a query into the parts that are shown as chips, and rewrites it without one of them.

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

/** Returns the query's words that matched as keywords, and whatever is in quotes. */
function keywordsIn(query, hits) {
  const tokens = (text) => folded(text).match(/[\p{L}\p{N}]+/gu) ?? [];
  const matched = new Set(hits.flatMap(({ matches }) => matches.flatMap(({ text }) => tokens(text))));
  const isMatched = ({ text }) => !isFiller(text) && tokens(text).every((token) => matched.has(token));
  return [...query.matchAll(/["“][^"”]+["”]|[^\s"“”]+/g)].map(({ 0: text, index }) => {
    const start = [...query.slice(0, index)].length;
    return { role: "words", text, span: [start, start + [...text].length] };
  }).filter((word) => isQuoted(word) || isMatched(word));
}

/** Returns the parts in the query's order. A thing's `index` picks its colour, and is also its index in a hit's `things`. */
export function partsOf(query, interpretation, hits) {
  const words = keywordsIn(query, hits);
  const parsed = interpretation
    .map((part, index) => ({ ...part, index }))
    .filter((part) => !words.some((word) => isQuoted(word) && overlap(word, part)));
  return [...parsed, ...words.filter((word) => !parsed.some((part) => overlap(word, part)))].sort((a, b) => a.span[0] - b.span[0]);
}

/** Returns the words of each clause that says when or where, with its negation. */
export function clausesOf(query, interpretation) {
  const characters = [...query], clauses = interpretation.filter(({ clause, required }) => clause && required);
  return [...new Set(clauses.map(({ clause }) => characters.slice(...clause).join("")))].filter(Boolean);
}

export function withoutPart(query, parts, part) {
  const characters = [...query], between = (start, end) => characters.slice(start, end).join("");
  const lengthOf = (match) => (match ? [...match[0]].length : 0);

  function stretchOf({ span: [start, end], role, clause }) {
    const previous = parts.findLast(({ span }) => span[1] <= start), next = parts.find(({ span }) => span[0] >= end);
    const from = previous?.span[1] ?? 0;
    if (clause) {
      // In "not in 2019 or 2020", the other year still needs the "not".
      const isInClause = (other) => other?.clause?.[0] === clause[0];
      if (isInClause(previous)) return [from, end];
      if (isInClause(next)) return [start, next.span[0]];
      [start, end] = clause;
    } else if (role === "unwanted") {
      // In "no cats or dogs", the dogs still need the "no".
      if (next?.role === role && ALSO_DENIED.test(between(end, next.span[0]))) return [start, next.span[0]];
      start -= lengthOf(between(from, start).match(DENIAL));
    }
    return [start - lengthOf(between(from, start).match(GLUE_BEFORE)), end];
  }

  const relations = isThing(part) ? parts.filter(({ subject, other }) => [subject, other].includes(part.index)) : [];
  const kept = [...characters];
  for (const removed of [part, ...relations]) {
    const [start, end] = stretchOf(removed);
    const after = isRelation(removed) ? lengthOf(between(end).match(/^(?:\s+(?:of|side|it|them)\b)*/i)) : 0;
    kept.fill("", start, end + after);
    const joinsTwo = removed === part && parts.some(({ index, span }) => index === removed.other && span[0] >= end);
    if (isRelation(removed) && joinsTwo) kept[start] = " and";
  }
  const rest = kept.join("").replace(/\s+/g, " ").replace(JOINING_AT_START, "").trim();
  return /[\p{L}\p{N}]/u.test(rest) ? rest : "";
}
