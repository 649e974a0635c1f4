// Runs the user's writes one after another, says how each ended, and keeps those that can be undone.

import { checkServer } from "./server.js";
import { set } from "./store.js";

const underWay = new Set();
let queue = Promise.resolve(), steps = [];

/** Shows a toast. Its button runs `undo`, and is named by `action`. The toast of a `photo` shows among its details. */
export function showToast(text, options) {
  const toast = { text, action: "Undo", ...options };
  if (toast.undo && toast.action === "Undo") steps.push(toast);
  set({ toast });
}

export const dismiss = () => set({ toast: null });
export const forgetSteps = () => (steps = []);
export const sentences = (...parts) => parts.filter(Boolean).join(" ");

/** If no answer came, the server may still have done the work. */
export const failureOf = (what, error) => `${what} failed${error.status === 0 ? ", or its answer was lost" : ""}. ${error.message}`;

/** Runs a write, and shows the toast that it returns. While one with this `key` is under way, it does nothing. */
export function attempt({ what, doing, key, onFailure }, write) {
  if (underWay.has(key)) return queue;
  underWay.add(key);
  showToast(doing);
  return (queue = queue.then(async () => {
    const { text, ...options } = await write().catch((error) => ({ text: failureOf(what, error), ...onFailure }));
    await checkServer();
    underWay.delete(key);
    showToast(text, options);
  }));
}

/** Runs a toast's button, and then offers to undo the step before it. */
export function undo(step) {
  const { photo, action } = step, onFailure = { photo, action: "Try again", undo: step.undo };
  steps = steps.filter((other) => other !== step);
  return attempt({ what: "That", doing: action === "Undo" ? "Undoing…" : "Trying again…", key: step, onFailure },
    async () => ({ photo, ...(await step.undo()), earlier: steps.at(-1) }));
}
