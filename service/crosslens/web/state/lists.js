// Loads the list of hits that the address asks for. Each list has its own requests, so a slow answer can't land in another.

import { countFacets } from "../search/counting.js";
import { cutOffsOf, searcherFor } from "../search/request.js";
import { monthName } from "../words.js";
import { FILTERS, OPTIONS, QUERY, isSearch, queryString } from "./address.js";
import { checkServer } from "./server.js";
import { set, state } from "./store.js";

const PAGE = 50, LARGEST_PAGE = 500, MOST_RESULTS = 10_000, KEPT = 8;
const BLOCK = 200; // A block of the timeline holds more photos than a large screen shows.
const kept = new Map();

/** Holds hits by their position. Only some of them may be loaded. */
class List {
  hits = new Map();
  positions = new Map(); // It maps an id to its position.
  sections = []; // Each has a `title`, a `start` and a `count`.
  length = 0;
  range = [0, 0]; // These are the first and the last position on the screen.
  places = new Map(); // It maps each visit to where it has scrolled.
  changes = 0;
  isReady = false;
  error = null;
  controller = new AbortController();

  constructor(key, address, version) {
    Object.assign(this, { key, address, version, search: searcherFor(address) });
  }

  put(position, hit) {
    this.hits.set(position, hit);
    this.positions.set(hit.id, position);
  }

  stop() {
    this.controller.abort();
    this.controller = new AbortController();
  }

  /** Loads the hits from `first` to `last`. Calls take turns, so nothing is requested twice. */
  load(first, last) {
    const { signal } = this.controller;
    const run = async () => {
      while (!signal.aborted && !this.error && !this.holds(first, last)) {
        try {
          await this.fetchMore(first, last, signal);
          this.isReady = true;
        } catch (error) {
          if (signal.aborted) return;
          this.error = error;
          if ([0, 401].includes(error.status)) checkServer();
        }
        this.changes++;
        set();
      }
    };
    return (this.turn = Promise.resolve(this.turn).then(run));
  }
}

/** Holds a search's results: those that match, and then the nearest of the rest. */
class Ranking extends List {
  offset = 0;
  cutOffs = cutOffsOf(this.address);
  matching = null; // It counts the matching hits, once the last of them is loaded.
  isComplete = false;

  holds(first, last) {
    return this.isComplete || last < this.length;
  }

  /** Loads hits until this one is among them. Nothing tells where it is in a ranking. */
  async seek({ id }, signal) {
    while (!this.positions.has(id) && !this.isComplete && !this.error && !signal.aborted) await this.load(0, 2 * this.length + PAGE);
  }

  async fetchMore(first, last, signal) {
    const { address, offset } = this, isNearest = this.matching != null;
    const k = Math.min(LARGEST_PAGE, MOST_RESULTS - offset, PAGE * Math.ceil((last + 1 - offset) / PAGE));
    const order = isNearest ? {} : { sort: address.sort || null, min_relevance: this.cutOffs[0] };
    const answer = await this.search({ ...order, offset, k }, signal);
    if (!this.first && !answer.results.length && this.cutOffs.length > 1) {
      this.cutOffs.shift();
      return this.fetchMore(first, last, signal);
    }
    this.first ??= answer;
    if (!this.length) this.first.results = answer.results; // With no matches, the nearest show which words are in any label.
    for (const hit of answer.results) if (!this.positions.has(hit.id)) this.put(this.length++, hit);
    this.offset += k;
    if (answer.results.length < k || this.offset >= MOST_RESULTS) {
      this.isComplete = isNearest || !answer.min_relevance || Boolean(address.relevant);
      this.matching ??= this.length;
      this.offset = 0;
    }
    const matching = this.matching ?? this.length;
    this.sections = [
      { start: 0, count: matching },
      { start: matching, count: this.length - matching, title: matching ? "Less likely" : "The nearest" },
    ].filter(({ count }) => count);
  }
}

/** Holds the whole library, newest first. The count of each month gives every photo a place before it is loaded. */
class Timeline extends List {
  isTimeline = true;
  blocks = new Set();

  firstMissingBlock(first, last) {
    const end = this.isReady ? Math.min(last, this.length - 1) : last;
    for (let start = first - (first % BLOCK); start <= end; start += BLOCK) if (!this.blocks.has(start)) return start;
  }

  holds(first, last) {
    return this.firstMissingBlock(first, last) == null;
  }

  async fetchMore(first, last, signal) {
    const offset = this.firstMissingBlock(first, last), facets = this.isReady ? null : [{ field: "date", by: "month" }];
    const answer = await this.search({ sort: "-date", offset, k: BLOCK, facets }, signal);
    this.blocks.add(offset);
    answer.results.forEach((hit, index) => this.put(offset + index, hit));
    if (!facets) return;
    this.first = answer;
    for (const { value, count } of answer.facets.date.toReversed()) this.addSection(value, monthName(value), count);
    if (answer.total > this.length) this.addSection("none", "No date", answer.total - this.length);
  }

  /** Loads the block that has this photo, by a binary search of its month. */
  async seek({ id, date }, signal) {
    const { start, count } = this.sections.find(({ month }) => date?.startsWith(month)) ?? this.sections.at(-1) ?? { start: 0, count: 0 };
    const isOver = () => this.positions.has(id) || this.error || signal.aborted;
    const dateAt = async (position) => {
      await this.load(position, position);
      return this.hits.get(position)?.date;
    };
    let low = start, high = start + count;
    while (low < high && !isOver()) {
      const middle = Math.floor((low + high) / 2);
      if (await dateAt(middle) > date) low = middle + 1;
      else high = middle;
    }
    while (low < start + count && !isOver() && await dateAt(low) === date) low++; // Many photos may have one date.
  }

  addSection(month, title, count) {
    this.sections.push({ month, title, count, start: this.length });
    this.length += count;
  }
}

const keyNow = () => queryString(state.address, [...QUERY, ...FILTERS, ...OPTIONS]);
const versionNow = () => `${state.info.revision} ${state.reconnections}`;
const newList = (key) => new (isSearch(state.address) ? Ranking : Timeline)(key, state.address, versionNow());

function show(list) {
  if (state.list !== list) state.list?.stop();
  kept.delete(list.key);
  kept.set(list.key, (state.list = list));
  if (kept.size > KEPT) kept.delete(kept.keys().next().value);
}

/** Reloads a list. The old one stays on the screen until the new one reaches as far. */
async function renew(old) {
  const list = Object.assign(newList(old.key), { places: old.places, counts: old.counts });
  old.successor = list;
  await list.load(...old.range);
  old.successor = null;
  if (list.error && old.isReady) old.version = list.version;
  else if (state.list === old) show(list);
  set();
}

export function followList() {
  const key = keyNow();
  if (state.list?.key !== key) show(kept.get(key)?.isReady ? kept.get(key) : newList(key));
  const { list } = state;
  if (!list.isReady && !list.error) list.load(0, 0);
  // Under an open photo the list holds still, so that its neighbours stay the same.
  else if (list.version !== versionNow() && !list.successor && !state.address.photo) renew(list);
  else if (list.isReady) countFacets(list, state.address.by);
}

export function retry(list) {
  list.error = null;
  list.load(...list.range);
  set();
}

/** Asking for the same list again is a wish to try again, whether its hits or its counts failed. */
export function retryIfFailed() {
  const { list } = state;
  if (list?.key !== keyNow()) return;
  if (list.counts?.error) list.counting = null;
  if (list.error) retry(list);
}
