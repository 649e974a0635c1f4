// The whole library, newest first. The count of each month gives every photo a place before it is loaded.

import { monthName } from "../words.js";
import { List } from "./list.js";

const BLOCK = 200; // More than a large screen shows.

export class Timeline extends List {
  isTimeline = true;
  blocks = new Set();

  lacking(first, last) {
    const end = this.isReady ? Math.min(last, this.length - 1) : last;
    for (let start = first - (first % BLOCK); start <= end; start += BLOCK) if (!this.blocks.has(start)) return start;
  }

  holds(first, last) {
    return this.lacking(first, last) == null;
  }

  async fetchMore(first, last, signal) {
    const offset = this.lacking(first, last), facets = this.isReady ? null : [{ field: "date", by: "month" }];
    const answer = await this.ask({ sort: "-date", offset, k: BLOCK, facets }, signal);
    this.blocks.add(offset);
    answer.results.forEach((hit, at) => this.put(offset + at, hit));
    if (!facets) return;
    for (const { value, count } of answer.facets.date.toReversed()) this.addSection(value, monthName(value), count);
    if (answer.total > this.length) this.addSection("none", "No date", answer.total - this.length);
  }

  addSection(month, title, count) {
    this.sections.push({ month, title, count, start: this.length });
    this.length += count;
  }
}
