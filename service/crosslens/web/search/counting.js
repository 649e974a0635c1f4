// Requests a list's facets. Its first hits decide which metadata fields are worth counting.

import { set } from "../state/store.js";
import { fieldName } from "./filters.js";

export const MOST_VALUES = 1000;
/** These are counted however varied they are, and even if none of the first hits has them. */
export const LABELS = new Map([["about.people", "People"], ["metadata.tags", "tags"], ["about.keywords", "Keywords"]]);
const GUESSED = 6, FEW_VALUES = 8, LONGEST_WORD = 60;
const MOST_FIELDS = 14; // A search takes 20 facets, and six of them are always the same.

export function metadataOf(list) {
  const fields = new Map();
  for (const { metadata } of [...list.hits.values()].slice(0, 200)) {
    for (const [name, value] of Object.entries(metadata)) {
      const values = [value].flat().filter((element) => typeof element !== "object");
      if (name && !name.includes(".") && values.length) fields.set(name, [...(fields.get(name) ?? []), ...values]);
    }
  }
  return fields;
}

const areNumbers = (values) => values.every((value) => typeof value === "number");
const areWords = (values) => values.every((value) => String(value).length <= LONGEST_WORD && !String(value).includes("://"));
const areRepeated = (values) => new Set(values).size <= Math.max(FEW_VALUES, values.length / 2);

function rangesOf(values = []) {
  if (!areNumbers(values) || new Set(values).size <= FEW_VALUES) return null;
  const sorted = values.toSorted((a, b) => a - b), spread = sorted.at(-1) - sorted[0];
  const rounded = (value) => Number(value.toPrecision(Math.abs(value) > 10 * spread ? 4 : 2));
  return [...new Set([0.2, 0.4, 0.6, 0.8].map((share) => rounded(sorted[Math.floor(share * sorted.length)])))];
}

export async function countFacets(list, chosen) {
  const subject = JSON.stringify(chosen), { signal } = list.controller;
  if (list.counting?.subject === subject && (list.counting.isDone || !list.counting.signal.aborted)) return;
  const counting = (list.counting = { subject, signal }), known = metadataOf(list);
  const isList = (name) => [...list.hits.values()].some(({ metadata }) => Array.isArray(metadata[name]));
  const isWorthIt = ([name, values]) => !name.startsWith("_") && (areNumbers(values) || areRepeated(values) || (areWords(values) && isList(name)));
  const guessed = [...known].filter(isWorthIt).map(([name]) => name).filter((name) => !LABELS.has(fieldName(name))).slice(0, GUESSED);
  const named = [...chosen.slice(LABELS.size - MOST_FIELDS), ...guessed].map((name) => [fieldName(name), known.get(name)]);
  const fields = new Map([...[...LABELS.keys()].map((field) => [field]), ...named].slice(0, MOST_FIELDS));
  const facets = [
    { field: "date", by: "month", name: "months" },
    ...Object.entries({ countries: "place.country", cities: "place.city", sources: "file.source", kinds: "file.type" })
      .map(([name, field]) => ({ name, field, limit: 200 })),
    { field: "file.folder", name: "folders", limit: MOST_VALUES },
    ...[...fields].map(([field, values]) => {
      const ranges = rangesOf(values);
      return ranges ? { field, ranges } : { field, limit: MOST_VALUES };
    }),
  ];
  const counts = await list.search({ k: 1, facets, min_relevance: list.first.min_relevance }, signal).catch((error) => ({ error }));
  if (list.counting !== counting || signal.aborted) return;
  counting.isDone = true;
  list.counts = { ...counts, fields: [...fields.keys()] };
  set();
}
