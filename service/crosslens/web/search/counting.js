// Requests a list's facets. Its first hits decide which metadata fields are worth counting.

import { set } from "../state/store.js";
import { fieldName } from "./filters.js";
import { leastRelevance } from "./request.js";

export const MOST_FOLDERS = 1000;
const GUESSED = 6, CHOSEN = 8, FEW_VALUES = 8;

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
  const isWorthIt = ([name, values]) => !name.startsWith("_") && (areNumbers(values) || areRepeated(values));
  const guessed = [...known].filter(isWorthIt).map(([name]) => name);
  const fields = new Map([...chosen.slice(-CHOSEN), ...guessed.slice(0, GUESSED)].map((name) => [fieldName(name), known.get(name)]));
  const facets = [
    { field: "date", by: "month", name: "months" },
    ...Object.entries({ countries: "place.country", cities: "place.city", sources: "file.source", kinds: "file.type" })
      .map(([name, field]) => ({ name, field, limit: 200 })),
    { field: "file.folder", name: "folders", limit: MOST_FOLDERS },
    ...[...fields].map(([field, values]) => {
      const ranges = rangesOf(values);
      return ranges ? { field, ranges } : { field, limit: 100 };
    }),
  ];
  const least = leastRelevance(list.address);
  const counts = await list.search({ k: 1, facets, min_relevance: least }, signal).catch((error) => ({ error }));
  if (list.counting !== counting || signal.aborted) return;
  counting.isDone = true;
  list.counts = { ...counts, fields: [...fields.keys()] };
  set();
}
