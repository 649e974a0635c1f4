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

export const hasRelevance = (address) => state.info.model.calibrated && countTerms(address) === 1 && !address.box && !address.unlike.length;

export function leastRelevance(address) {
  const isWanted = address.relevant || (sentenceOf(address) && targetOf(address) === "images");
  return isWanted && hasRelevance(address) ? RELEVANT : null;
}

async function termsOf(address) {
  const { like, unlike, file, box } = address, words = wordsOf(address);
  const pictures = [file && (await exampleFile(file)), box && like[0] && (await api.picture(like[0], "preview", { box, size: 512 }))];
  return [
    ...(await Promise.all(pictures.filter(Boolean).map(async (picture) => ({ vector: await api.embed(picture) })))),
    ...like.slice(box ? 1 : 0).map((id) => ({ image_id: id })),
    ...unlike.map((id) => ({ image_id: id, weight: UNLIKE })),
    ...(words ? [{ text: words }] : []),
  ];
}

/** Returns the function that requests a page of this address's list, or its counts. */
export function searcherFor(address) {
  const target = targetOf(address), count = countTerms(address);
  let terms;
  return async (overrides, signal) => {
    const options = {
      target,
      videos: true,
      filter: buildFilter(address),
      rerank: address.rerank !== "off",
      group_by: count && address.group ? fieldName(address.group) : null,
      ...overrides,
    };
    // With no cut-off, every item that passes the filter is counted.
    const isUpload = count === 1 && (address.file || address.box);
    if (overrides.facets && (!overrides.min_relevance || isUpload)) return api.search({ ...options, min_relevance: null }, signal);
    if (isUpload) {
      const file = address.file ? await exampleFile(address.file) : null;
      return api.searchByImage({ ...options, file, image_id: address.like[0], box: address.box || null }, signal);
    }
    terms ??= await termsOf(address);
    return api.search({ ...options, terms, exclude_examples: count > 1 }, signal);
  };
}
