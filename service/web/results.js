// The grid: runs a search, or lists the library, a page at a time.

import * as api from "./api.js";
import { $, element, percent } from "./dom.js";
import { FILTER_FIELDS, buildFilter, fieldName } from "./filters.js";

const PAGE = 40, MAX_RESULTS = 10000, RELEVANT = 0.5;
const grid = $("#grid");
let current;

export const isSearch = (search) => Boolean(search.q || search.like || search.file);
export const hits = () => current.hits;
export const imageOf = (hit) => (hit.text == null ? hit.id : hit.image_id);

function message(title, advice, action, onAction) {
  const box = $("#message");
  box.hidden = !title;
  $("h2", box).textContent = title ?? "";
  $("p", box).textContent = advice ?? "";
  Object.assign($("button", box), { hidden: !action, textContent: action ?? "", onclick: onAction });
}

async function fetchPage(run) {
  const { search, controller: { signal } } = run;
  const filter = buildFilter(search);
  if (!isSearch(search)) {
    const page = await api.list(filter, run.cursor, PAGE, signal);
    run.cursor = page.next_cursor;
    return { found: page.items, isLast: !page.next_cursor };
  }
  const options = {
    filter,
    k: PAGE,
    offset: run.offset,
    target: search.target,
    rerank: search.rerank !== "off",
    sort: search.sort,
    group_by: search.group && fieldName(search.group),
    min_relevance: search.relevant && !search.box ? RELEVANT : undefined,
  };
  const page = search.q
    ? await api.searchByText({ ...options, query: search.q }, signal)
    : await api.searchByImage({ ...options, file: search.file, image_id: search.like, box: search.box }, signal);
  run.offset += page.results.length;
  const note = page.truncated ? ". Only the start of the text was used" : "";
  const summary = `Searched in ${Math.round(page.timings_ms.total)} ms${note}`;
  return { found: page.results, isLast: page.results.length < PAGE || run.offset + PAGE > MAX_RESULTS, summary };
}

function tile(hit, run) {
  const isText = hit.text != null, label = isText ? hit.text : hit.name;
  const picture = imageOf(hit) ? element("img", { alt: "", loading: "lazy", decoding: "async" }) : null;
  if (picture) api.showPicture(picture, imageOf(hit), "thumbnail");
  const relevance = hit.relevance == null ? null : element("span",
    { className: hit.relevance >= RELEVANT ? "relevant" : "", title: "Relevance" }, percent(hit.relevance));
  const name = element("span", { className: "name", dir: "auto" }, label);
  const onclick = () => (picture ? run.actions.open(hit) : run.actions.searchFor(hit.text));
  const button = element("button", { className: isText ? "tile text" : "tile", title: label, onclick },
    picture, element("span", { className: "label" }, name, relevance));
  return (hit.node = element("li", {}, button));
}

function explainEmpty({ search, actions }) {
  if (FILTER_FIELDS.some((name) => search[name])) {
    message("Nothing matches", "No result passes the filters. Loosen them, or try other words.", "Clear filters", actions.clearFilters);
  } else if (isSearch(search) && search.target) {
    message("There are no texts yet", "Put a captions.tsv in the photo folder, or add texts through the API.");
  } else {
    message("There are no photos yet", "Drop some on this page, use Add photos, or start Crosslens with a folder.");
  }
}

export async function loadMore() {
  const run = current;
  if (!run || run.isLoading || run.isLast) return;
  run.isLoading = true;
  const isFirst = !run.hits.length;
  try {
    const { found, isLast, summary } = await fetchPage(run);
    if (run !== current) return;
    if (isFirst) grid.replaceChildren();
    if (isFirst && summary) $("#summary").textContent = summary;
    // Indexing goes on between pages, and can shift a hit onto the next one.
    const fresh = found.filter((hit) => !run.hits.some(({ id }) => id === hit.id));
    run.hits.push(...fresh);
    run.isLast = isLast;
    grid.append(...fresh.map((hit) => tile(hit, run)));
    if (run.hits.length) message();
    else explainEmpty(run);
  } catch (error) {
    if (run !== current) return;
    if (isFirst) grid.replaceChildren();
    run.isLast = true;
    message("That didn't work", error.message, "Try again", () => show(run.search, run.actions));
  }
  grid.ariaBusy = "false";
  run.isLoading = false;
  // Observing anew reports the marker again if it is still in view.
  endOfGrid.disconnect();
  endOfGrid.observe($("#more"));
}

const endOfGrid = new IntersectionObserver((seen) => seen.at(-1).isIntersecting && loadMore(), { rootMargin: "800px" });

export function show(search, actions) {
  current?.controller.abort();
  current = { search, actions, hits: [], offset: 0, controller: new AbortController() };
  grid.ariaBusy = "true";
  return loadMore();
}

export function removeImage(id) {
  const gone = current.hits.filter((hit) => imageOf(hit) === id);
  for (const hit of gone) hit.node.remove();
  current.hits = current.hits.filter((hit) => !gone.includes(hit));
  current.offset = Math.max(0, current.offset - gone.length);
  if (!current.hits.length) show(current.search, current.actions);
}
