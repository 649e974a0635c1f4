// Says which part of a search made nothing match. It finds out by running the search without each part, and offers those that match.

import { FILTERS, go, hasAny, isSearch, settled } from "../state/address.js";
import { html, useLoaded } from "../ui.js";
import { changesWithout, conditionsOf } from "./conditions.js";
import { restOf } from "./parts.js";
import { cutOffsOf, searcherFor, wordsOf } from "./request.js";

const MOST_TRIES = 12;
const DENIALS = { unwanted: "no ", unwanted_date: "not ", unwanted_place: "not " };

function nameOf({ kind, label, text, part }) {
  if (kind === "example") return `“${label} ${text ?? "this image"}”`;
  return `“${DENIALS[part?.role] ?? ""}${text.replace(/^["“](.*)["”]$/s, "$1")}”`;
}

const namesOf = (conditions, type) => new Intl.ListFormat("en-GB", { type }).format(conditions.map(nameOf));

/** Returns the conditions that may be at fault. Words that are in no chip count as one more. */
function suspectsOf({ address, first }) {
  const conditions = conditionsOf(address, first), parts = conditions.map(({ part }) => part).filter(Boolean);
  const rest = parts.every(({ span }) => span) && restOf(wordsOf(address), parts);
  return rest ? [...conditions, { kind: "part", text: rest.text, part: rest }] : conditions;
}

async function hasMatches(address, signal) {
  const answer = await searcherFor(address)({ k: 1, fields: [], min_relevance: cutOffsOf(address).at(-1) }, signal);
  return answer.results.length > 0;
}

/** Leaves out each suspect, and each pair of them if that isn't enough. Returns the searches that then match. */
async function findOffers({ address }, suspects, signal) {
  const singles = suspects.map((suspect) => [suspect]);
  const pairs = suspects.flatMap((first, index) => suspects.slice(index + 1).map((second) => [first, second]));
  const offers = [];
  for (const removed of [...singles, ...pairs].slice(0, MOST_TRIES)) {
    if (offers.length && removed.length > offers[0].removed.length) break;
    const changes = changesWithout(address, suspects, removed), rest = settled({ ...address, ...changes });
    if ((isSearch(rest) || hasAny(rest, FILTERS)) && await hasMatches(rest, signal)) offers.push({ removed, changes });
  }
  return offers;
}

function causeOf(suspects, offers) {
  if (offers.length === 1) {
    const [{ removed }] = offers;
    return `${namesOf(removed)} ${removed.length > 1 ? "are the parts that fail" : "is the part that fails"}.`;
  }
  if (offers.length) return "Nothing fits all the parts at once.";
  if (suspects.length > 3) return "More than one part fails.";
  // Leaving out two of three has tried each by itself, except a position, which needs its things.
  const tried = suspects.filter(({ part }) => part?.subject == null);
  return `Nothing fits ${namesOf(tried, "disjunction")}${suspects.length > 1 ? ", even alone" : ""}.`;
}

export function Cause({ list }) {
  const suspects = suspectsOf(list);
  const { value: offers, error } = useLoaded(list.key || null, (signal) => findOffers(list, suspects, signal));
  if (!suspects.length) return null;
  const waiting = error ? `The part that fails couldn't be found. ${error.message}` : "Looking for the part that fails…";
  return html`
    <div id="offers" class="row">
      <p id="cause" class=${offers ? "" : "quiet"}>${offers ? causeOf(suspects, offers) : waiting}</p>
      ${offers?.map(({ removed, changes }) => html`<button onClick=${() => go(changes)}>Search without ${namesOf(removed)}</button>`)}
    </div>`;
}
