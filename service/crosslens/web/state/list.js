// Hits by their position, of which only some may be loaded.

import { asker } from "../search/request.js";
import { checkServer } from "./server.js";
import { set } from "./store.js";

export class List {
  hits = new Map();
  positions = new Map(); // By id.
  sections = []; // Each has a `title`, a `start` and a `count`.
  length = 0;
  range = [0, 0]; // What is on the screen.
  places = new Map(); // Where each visit has scrolled to.
  changes = 0;
  isReady = false;
  error = null;
  controller = new AbortController();

  constructor(key, address, version) {
    Object.assign(this, { key, address, version, ask: asker(address) });
  }

  put(position, hit) {
    this.hits.set(position, hit);
    this.positions.set(hit.id, position);
  }

  stop() {
    this.controller.abort();
    this.controller = new AbortController();
  }

  /** Calls take turns, so nothing is asked for twice. */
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
