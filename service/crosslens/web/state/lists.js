// The list that the address asks for. Each has its own answers, so a slow one can't land in another.

import { countFacets } from "../search/counting.js";
import { FILTERS, OPTIONS, QUERY, isSearch, queryString } from "./address.js";
import { Ranking } from "./ranking.js";
import { set, state } from "./store.js";
import { Timeline } from "./timeline.js";

const KEPT = 8;
const kept = new Map();

const versionNow = () => `${state.info.revision} ${state.reconnections} ${state.deleting}`;
const newList = (key) => new (isSearch(state.address) ? Ranking : Timeline)(key, state.address, versionNow());

function show(list) {
  if (state.list !== list) state.list?.stop();
  kept.delete(list.key);
  kept.set(list.key, (state.list = list));
  if (kept.size > KEPT) kept.delete(kept.keys().next().value);
}

/** The old list stays on the screen until the new one reaches as far. */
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
  const key = queryString(state.address, [...QUERY, ...FILTERS, ...OPTIONS]);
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
