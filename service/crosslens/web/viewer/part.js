// The part of a photo that is to be searched by, as the keyboard moves and sizes it.

import { html, useLayoutEffect, useRef } from "../ui.js";

export const MIDDLE = [0.3, 0.3, 0.7, 0.7], MIN_SIDE = 0.02;
const STEP = 0.05;

export const clamped = (value, low = 0, high = 1) => Math.min(high, Math.max(low, value));

export function styleOf([x1, y1, x2, y2]) {
  const [left, top, width, height] = [x1, y1, x2 - x1, y2 - y1].map((side) => `${100 * side}%`);
  return { left, top, width, height };
}

function nudged(box, axis, by, isResizing) {
  const next = [...box], low = box[axis], high = box[axis + 2];
  const shift = isResizing ? 0 : clamped(by, -low, 1 - high);
  next[axis] = low + shift;
  next[axis + 2] = isResizing ? clamped(high + by, low + MIN_SIDE) : high + shift;
  return next;
}

export function Part({ box, onChange, onSearch }) {
  const node = useRef();
  useLayoutEffect(() => node.current.focus({ preventScroll: true }), []);
  function onKeyDown(event) {
    const move = { ArrowLeft: [0, -STEP], ArrowRight: [0, STEP], ArrowUp: [1, -STEP], ArrowDown: [1, STEP] }[event.key];
    if (!move || event.altKey) return;
    event.preventDefault();
    onChange(nudged(box, ...move, event.shiftKey));
  }
  return html`
    <button id="part" ref=${node} style=${styleOf(box)} onKeyDown=${onKeyDown} onClick=${onSearch}
      aria-label="The selected part. Arrow keys move it, with Shift they size it, and Enter searches by it." />`;
}
