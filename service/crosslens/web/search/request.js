// Turns the address into the API's searches.

import { isSearch } from "../state/address.js";
import * as api from "../state/api.js";
import { exampleFile } from "../state/examples.js";
import { state } from "../state/store.js";
import { buildFilter, fieldName } from "./filters.js";

export const RELEVANT = 0.5;
const UNLIKE = -0.5;

export const targetOf = (address) => (isSearch(address) && address.target === "texts" ? "texts" : "images");
export const wordsOf = (address) => address.q || address.with;
const countTerms = (address) => [wordsOf(address), address.file, ...address.like, ...address.unlike].filter(Boolean).length;

/** Returns the text, if it is the search's only term. */
export const sentenceOf = (address) => (countTerms(address) === 1 ? wordsOf(address) : "");

export const hasRelevance = (address) => state.info.model.calibrated && countTerms(address) > 0;

export function leastRelevance(address) {
  const isWanted = address.relevant || (sentenceOf(address) && targetOf(address) === "images");
  return isWanted && hasRelevance(address) ? RELEVANT : null;
}

function termsOf(address) {
  const { like, unlike, box } = address, words = wordsOf(address);
  return [
    ...like.map((id, index) => ({ image_id: id, ...(box && !index && { box }) })),
    ...unlike.map((id) => ({ image_id: id, weight: UNLIKE })),
    ...(words ? [{ text: words }] : []),
  ];
}

/** Returns the function that requests a page of this address's list, or its counts. */
export function searcherFor(address) {
  const target = targetOf(address), count = countTerms(address);
  return async (overrides, signal) => {
    const options = {
      target,
      videos: true,
      filter: buildFilter(address),
      rerank: address.rerank !== "off",
      group_by: count && address.group ? fieldName(address.group) : null,
      ...overrides,
    };
    // The last photo with a counted field may just have lost it.
    if (options.facets) options.allow_unused_fields = true;
    // With no cut-off, every item that passes the filter is counted.
    if (options.facets && !options.min_relevance) return api.search(options, signal);
    const request = { ...options, terms: termsOf(address), exclude_examples: count > 1 };
    if (!address.file) return api.search(request, signal);
    const box = (!address.like.length && address.box) || null;
    return api.searchByImage({ ...request, file: await exampleFile(address.file), box }, signal);
  };
}
