// Turns the address into the API's searches.

import { hasExamples, isSearch } from "../state/address.js";
import * as api from "../state/api.js";
import { exampleFile, examplesOf } from "../state/examples.js";
import { state } from "../state/store.js";
import { buildFilter, fieldName } from "./filters.js";

export const RELEVANT = 0.5;
const UNLIKE = -0.5;

export const targetOf = (address) => (isSearch(address) && address.target === "texts" ? "texts" : "images");
export const wordsOf = (address) => address.q || address.with;
export const withWords = (address, words) => ({ [address.q ? "q" : "with"]: words });
const countTerms = (address) => [wordsOf(address), address.file, ...address.like, ...address.unlike].filter(Boolean).length;

export const hasRelevance = (address) => state.info.model.calibrated && countTerms(address) > 0;

/** Returns the relevances from which a hit is a match. The first that any hit reaches counts. With none, every hit is listed alike. */
export function cutOffsOf(address) {
  const hasWords = wordsOf(address) && targetOf(address) === "images";
  if (!hasRelevance(address) || !(address.relevant || address.sort || hasWords)) return [];
  // Beside an example, the relevance is a product, and each of its two factors may only just hold.
  const isProduct = hasWords && hasExamples(address) && address.rerank !== "off";
  return isProduct && !address.relevant ? [RELEVANT, RELEVANT ** 2] : [RELEVANT];
}

const termsOf = (address) => [
  ...examplesOf(address).map(({ id, isLiked, box, at }) => ({ image_id: id, box, at: at && Number(at), weight: isLiked ? 1 : UNLIKE })),
  ...(wordsOf(address) ? [{ text: wordsOf(address) }] : []),
];

/** Returns the function that requests a page of this address's list, or its counts. */
export function searcherFor(address) {
  const target = targetOf(address), count = countTerms(address);
  return async (overrides, signal) => {
    const request = {
      target,
      videos: true,
      terms: termsOf(address),
      exclude_examples: count > 1,
      filter: buildFilter(address),
      rerank: address.rerank !== "off",
      group_by: count && address.group ? fieldName(address.group) : null,
      ...overrides,
    };
    // The last photo with a counted field may just have lost it.
    if (request.facets) request.allow_unused_fields = true;
    if (!address.file) return api.search(request, signal);
    return api.searchByImage({ ...request, file: await exampleFile(address.file) }, signal);
  };
}
