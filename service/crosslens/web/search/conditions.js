// Lists all that a list asks for: the parts of its words, its examples and its filters. Each can be left out.

import { exampleFields, examplesOf } from "../state/examples.js";
import { clock, day } from "../words.js";
import { choiceName, kindName, periodName } from "./facets.js";
import { colourOf, isThing, partsOf, restOf, withoutParts } from "./parts.js";
import { targetOf, withWords, wordsOf } from "./request.js";

const ROLES = {
  wanted: "", unwanted: "without", date: "date", place: "place", unwanted_date: "not", unwanted_place: "not", words: "words", rest: "",
};
const FILTER_NAMES = {
  when: periodName,
  country: String,
  city: String,
  source: String,
  folder: (value) => `Folder: ${value}`,
  kind: kindName,
  from: (value) => `From ${day(value)}`,
  until: (value) => `Until ${day(value)}`,
  width: (value) => `At least ${value} pixels wide`,
  where: String,
};

function titleOf({ role, first_day: first, last_day: last, phrase, clause, note }) {
  const days = first && last ? `${day(first)} to ${day(last)}` : first ? `From ${day(first)}` : last && `Until ${day(last)}`;
  const title = clause ? days || phrase : note;
  return title && clause && role.startsWith("unwanted") ? `Left out: ${title}` : title;
}

/** Says what the search couldn't check of a part. */
function caveatOf({ role, visible, has_label: hasLabel, unchecked, isUnmet }) {
  if (role === "rest") return "not checked part by part";
  if (visible === false) return hasLabel ? "by labels only" : hasLabel === false ? "no label has it" : "not checked";
  if (unchecked) return `${unchecked.map((word) => `“${word}”`).join(", ")} not checked`;
  return isUnmet ? "not found" : null;
}

const ofPart = (part) => ({
  key: `${part.role} ${part.span}`,
  kind: `part ${part.role} ${isThing(part) ? colourOf(part.colour) : ""}`,
  label: part.required === false ? "preferably" : ROLES[part.role] ?? "position",
  text: part.text,
  title: titleOf(part),
  caveat: caveatOf(part),
  part,
});

function ofExample(example) {
  const key = JSON.stringify(example), { isLiked, box, at } = example;
  return {
    key,
    kind: "example",
    label: isLiked ? "like" : "less like",
    text: box ? "this part" : at ? `this at ${clock(at)}` : "this",
    example,
    leave: (address) => exampleFields(examplesOf(address).filter((other) => JSON.stringify(other) !== key)),
  };
}

/** Several words that the model couldn't read are one part. */
function partsOfWords(address, { interpretation, results }) {
  const words = wordsOf(address), parts = partsOf(words, interpretation, results);
  const isUnread = !parts.length && address.rerank !== "off" && targetOf(address) === "images" && /\s/.test(words);
  return isUnread ? [restOf(words, parts)] : parts;
}

/** `answer` is the list's first, and is missing while that is awaited. */
export const conditionsOf = (address, answer) => [
  ...(answer && wordsOf(address) ? partsOfWords(address, answer).map(ofPart) : []),
  ...(address.file ? [{ key: address.file, kind: "example", label: "like", file: address.file, leave: () => ({ file: "" }) }] : []),
  ...examplesOf(address).map(ofExample),
  ...Object.entries(FILTER_NAMES).filter(([name]) => address[name])
    .map(([name, nameOf]) => ({ key: name, kind: "filter", text: nameOf(address[name]), leave: () => ({ [name]: "" }) })),
  ...address.is.map((choice) => (
    { key: choice, kind: "filter", text: choiceName(choice), leave: ({ is }) => ({ is: is.filter((other) => other !== choice) }) })),
];

/** Returns the changes of the address that leave out some of its `conditions`. */
export function changesWithout(address, conditions, removed) {
  const partsIn = (some) => some.map(({ part }) => part).filter(Boolean), gone = partsIn(removed);
  const changes = gone.length ? withWords(address, withoutParts(wordsOf(address), partsIn(conditions), gone)) : {};
  for (const { leave } of removed) Object.assign(changes, leave?.({ ...address, ...changes }));
  return changes;
}
