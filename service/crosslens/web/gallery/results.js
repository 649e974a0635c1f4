// Shows the timeline or a search's results, with the filters, or says why there is nothing to show.

import { Cause } from "../search/causes.js";
import { Chips } from "../search/chips.js";
import { Facets } from "../search/facets.js";
import { MoreFilters, RankingOptions, clearFilters } from "../search/options.js";
import { targetOf, wordsOf } from "../search/request.js";
import { FILTERS, go, hasAny } from "../state/address.js";
import { retry } from "../state/lists.js";
import { isIndexing } from "../state/server.js";
import { set, state } from "../state/store.js";
import { Message, html, useState } from "../ui.js";
import { plain, plural } from "../words.js";
import { Gallery } from "./gallery.js";

function summaryOf(list) {
  if (!list.isReady) return list.error ? "" : list.isTimeline ? "Loading…" : "Searching…";
  if (list.isTimeline) return plural(list.length, "photo");
  const { first, counts } = list, total = first.min_relevance ? list.matching ?? counts?.total : null;
  return [
    total == null ? "" : `${counts?.counted_all === false ? "Over " : ""}${plural(total, "match", "matches")}.`,
    `Searched in ${Math.round(first.timings_ms.total)} ms.`,
    first.truncated ? "Only the start of the text was used." : "",
    isIndexing(state.info.indexing) ? "Indexing goes on, so more may come." : "",
  ].filter(Boolean).join(" ");
}

function EmptyMessage({ list }) {
  const { address, info } = state;
  if (!info.counts.images && !info.videos && targetOf(address) === "images") {
    if (isIndexing(info.indexing)) return html`<${Message} title="The first photos are on their way">They appear here as they are indexed.<//>`;
    const advice = info.can_write ? "Drop some on this page, use Add photos, or start Crosslens with a folder." : "Your key can't add any.";
    return html`<${Message} title="There are no photos yet">${advice}<//>`;
  }
  if (!info.counts.texts && targetOf(address) === "texts") {
    return html`<${Message} title="There are no texts yet">Open a photo and give it a caption, or put a captions.tsv in the photo folder.<//>`;
  }
  return html`
    <section class="message" role="status">
      <h2>Nothing matches</h2>
      <${Cause} list=${list} />
      ${hasAny(address, [...FILTERS, "relevant"]) && html`<button onClick=${clearFilters}>Clear filters</button>`}
    </section>`;
}

function Failure({ list }) {
  if (list.error.detail?.includes("not reranked")) {
    return html`
      <${Message} title="This search needs Rerank" action="Turn Rerank on" onAction=${() => go({ rerank: "" })}>
        With Rerank off, a word such as “not” or “without” can't be read beside an example.
      <//>`;
  }
  return html`<${Message} title="That didn't work" action="Try again" onAction=${() => retry(list)}>${list.error.message}<//>`;
}

/** Returns what may surprise about a list, besides what its chips say. */
function notesOf({ address, first }) {
  if (!first) return [];
  const isWhole = address.rerank === "off" && wordsOf(address) && "With Rerank off, words are compared as a whole, so no thing, negation or label is checked.";
  return [...first.interpretation.map(({ note }) => note), ...(address.where || address.group ? first.notes.map(plain) : []), isWhole].filter(Boolean);
}

export function Results({ list }) {
  const [showsFilters, setShowsFilters] = useState(false), isEmpty = !list.length && (list.isTimeline ? list.isReady : list.isComplete);
  const notes = notesOf(list);
  return html`
    <div id="results" class=${state.selected ? "selecting" : ""}>
      <div id="bar" tabindex="-1">
        <${Chips} list=${list} />
        <div class="row">
          <span id="summary" class="quiet" role="status">${summaryOf(list)}</span>
          ${!list.isTimeline && html`<div id="ranking" class="row"><${RankingOptions} /></div>`}
          ${targetOf(state.address) === "images" && html`
            <button aria-pressed=${Boolean(state.selected)} onClick=${() => set({ selected: state.selected ? null : new Map() })}>Select</button>`}
          <button id="toggle-filters" aria-expanded=${showsFilters} aria-controls="filters" onClick=${() => setShowsFilters(!showsFilters)}>
            Filters
          </button>
        </div>
      </div>
      <div id="found" tabindex="-1">
        ${notes.length > 0 && html`<p id="notes" class="quiet" role="status">${notes.join(" ")}</p>`}
        ${list.matching === 0 && list.length > 0 && html`
          <section id="no-match" class="card" role="status">
            <p><strong>Nothing matches.</strong> Those below come nearest, and are probably something else.</p>
            <${Cause} list=${list} />
          </section>`}
        ${list.error && html`<${Failure} list=${list} />`}
        ${isEmpty && html`<${EmptyMessage} list=${list} />`}
        ${list.length > 0 && html`<div id="rows"><${Gallery} key=${list.key} list=${list} /></div>`}
      </div>
      <aside id="filters" class=${showsFilters ? "open" : ""} aria-label="Filters" tabindex="-1">
        <${Facets} list=${list} />
        <${MoreFilters} />
      </aside>
    </div>`;
}
