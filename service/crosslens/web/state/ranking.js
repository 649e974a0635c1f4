// A search's results: those that match, and then the nearest of the rest.

import { leastRelevance } from "../search/request.js";
import { List } from "./list.js";

const PAGE = 50, LARGEST_PAGE = 500, MOST_RESULTS = 10_000;

export class Ranking extends List {
  offset = 0;
  matching = null; // How many match, once the last of them has come.
  isComplete = false;

  holds(first, last) {
    return this.isComplete || last < this.length;
  }

  async fetchMore(first, last, signal) {
    const { address, offset } = this, isNearest = this.matching != null;
    const k = Math.min(LARGEST_PAGE, MOST_RESULTS - offset, PAGE * Math.ceil((last + 1 - offset) / PAGE));
    const order = isNearest ? {} : { sort: address.sort || null, min_relevance: leastRelevance(address) };
    const answer = await this.ask({ ...order, offset, k }, signal);
    this.first ??= answer;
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
