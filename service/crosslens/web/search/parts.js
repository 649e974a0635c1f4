// Splits a query into the parts that are shown as chips, and rewrites it without one of them.

import { folded, isFiller } from "../words.js";
import { AFTER_POSITION, ALSO_DENIED, DENIAL_AFTER, DENIAL_BEFORE, GLUE_BEFORE, JOINING_AT_START, isJoint } from "./joints.js";

const COLOURS = 6;
export const colourOf = (index) => `colour-${index % COLOURS}`;
export const isThing = ({ role }) => role === "wanted" || role === "unwanted";
const isRelation = (part) => part.subject != null;
const IN_ENGLISH = /\b(?:left|right|above|below|over|under|underneath|beneath|top)\b/i;

const isQuoted = ({ text }) => /^["“]/.test(text);
const overlap = (a, b) => a.span[0] < b.span[1] && b.span[0] < a.span[1];

function wordsIn(query) {
  return [...query.matchAll(/["“][^"”]+["”]|[^\s"“”]+/g)].map(({ 0: text, index }) => {
    const start = [...query.slice(0, index)].length;
    return { role: "words", text, span: [start, start + [...text].length] };
  });
}

/** Returns the query's words that matched as keywords, and whatever is in quotes. */
function keywordsIn(query, hits) {
  const tokens = (text) => folded(text).match(/[\p{L}\p{N}]+/gu) ?? [];
  const matched = hits.flatMap(({ matches }) => matches.map(({ text }) => tokens(text).join(" ")));
  const has = (phrase) => matched.some((each) => ` ${each} `.includes(` ${phrase} `));
  const isMatched = (word) => (isQuoted(word) ? has(tokens(word.text).join(" ")) : tokens(word.text).every(has));
  return wordsIn(query).filter((word) => isQuoted(word) || (!isFiller(word.text) && isMatched(word)))
    .map((word) => ({ ...word, isUnmet: hits.length > 0 && !isMatched(word) }));
}

/** Returns the parts in the query's order. A thing's `colour` is its index in a hit's `things`. */
export function partsOf(query, interpretation, hits) {
  const words = keywordsIn(query, hits), things = interpretation.filter(isThing);
  const parsed = interpretation
    .map((part, index) => ({ ...part, index, colour: things.indexOf(part) }))
    .filter((part) => !words.some((word) => isQuoted(word) && overlap(word, part)));
  return [...parsed, ...words.filter((word) => !parsed.some((part) => overlap(word, part)))].sort((a, b) => a.span[0] - b.span[0]);
}

/** Returns what the query says besides its parts, such as a verb, as one more part with several `spans`. */
export function restOf(query, parts) {
  if (!parts.length) return query && { role: "rest", text: query, spans: [[0, query.length]] };
  const isOwned = (word) => parts.some((part) => overlap(word, { span: part.clause ?? part.span }))
    // An unknown word before an unwanted thing may be what denies it.
    || parts.find(({ span }) => span[0] >= word.span[1])?.role === "unwanted";
  const words = wordsIn(query).filter((word) => !isOwned(word) && !isFiller(word.text) && !isJoint(word.text));
  return words.length ? { role: "rest", text: words.map(({ text }) => text).join(" "), spans: words.map(({ span }) => span) } : null;
}

/** Returns the query without the `removed` parts, and without the words that only tied them in. */
export function withoutParts(query, all, removed) {
  const characters = [...query], between = (start, end) => characters.slice(start, end).join("");
  const lengthOf = (match) => (match ? [...match[0]].length : 0), parts = all.filter(({ span }) => span);

  function stretchOf(part) {
    let [start, end] = part.span;
    const { role, clause } = part, previous = parts.findLast(({ span }) => span[1] <= start), next = parts.find(({ span }) => span[0] >= end);
    const from = previous?.span[1] ?? 0, stays = (other) => other && !removed.includes(other);
    if (clause) {
      // In "not in 2019 or 2020", the other year still needs the "not".
      const isInClause = (other) => other?.clause?.[0] === clause[0];
      if (parts.some((other) => isInClause(other) && stays(other))) return isInClause(previous) ? [from, end] : [start, next.span[0]];
      [start, end] = clause;
    } else if (role === "unwanted") {
      // In "no cats or dogs", the dogs still need the "no".
      if (stays(next) && next.role === role && ALSO_DENIED.test(between(end, next.span[0]))) return [start, next.span[0]];
      const sharesDenial = stays(previous) && previous.role === role && ALSO_DENIED.test(between(from, start));
      if (sharesDenial) return [from, end];
      start -= lengthOf(between(from, start).match(DENIAL_BEFORE));
      end += lengthOf(between(end).match(DENIAL_AFTER));
    } else if (isRelation(part)) end += lengthOf(between(end).match(AFTER_POSITION));
    return [start - lengthOf(between(from, start).match(GLUE_BEFORE)), end];
  }

  const isGone = (index) => removed.some((part) => isThing(part) && part.index === index), kept = [...characters];
  for (const part of parts.filter((each) => removed.includes(each) || (isRelation(each) && [each.subject, each.other].some(isGone)))) {
    const [start, end] = stretchOf(part);
    kept.fill("", start, end);
    const joinsTwo = isRelation(part) && !isGone(part.subject) && parts.some(({ index, span }) => index === part.other && !isGone(index) && span[0] >= end);
    if (joinsTwo) kept[start] = IN_ENGLISH.test(part.text) ? " and" : ", ";
  }
  for (const [start, end] of removed.flatMap(({ spans }) => spans ?? [])) {
    kept.fill("", start, end);
    if (start) kept.fill(",", start - 1, start); // The things on either side mustn't become one.
  }
  const first = parts.find(({ span }) => kept[span[0]] === characters[span[0]])?.span[0] ?? kept.length;
  const joined = kept.slice(0, first).join("").replace(JOINING_AT_START, "") + kept.slice(first).join("");
  const rest = joined.replace(/\s+/g, " ").replace(/,+/g, ",").replace(/,$/, "").trim();
  return /[\p{L}\p{N}]/u.test(rest) ? rest : "";
}
