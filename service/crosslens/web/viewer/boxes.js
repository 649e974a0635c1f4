// Draws the boxes on a photo, and puts each label where it hides the least.

import { html, useLayoutEffect, useRef } from "../ui.js";

export function styleOf([x1, y1, x2, y2]) {
  const [left, top, width, height] = [x1, y1, x2 - x1, y2 - y1].map((side) => `${100 * side}%`);
  return { left, top, width, height };
}

const area = ({ width, height }) => Math.max(1, width * height);
const sum = (values) => values.reduce((total, value) => total + value, 0);
const shared = (a, b) =>
  Math.max(0, Math.min(a.right, b.right) - Math.max(a.left, b.left)) * Math.max(0, Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top));

/** Returns the places for a label, with the usual one first: above the box, below it, beside it, and in its corner. */
function placesAround(box, { width, height }, frame) {
  const ends = [box.left, box.right - width], rows = [box.top - height, box.bottom];
  const corners = [
    ...rows.flatMap((top) => ends.map((left) => [left, top])),
    [box.right, box.top], [box.left - width, box.top], [box.left, box.top], [box.right - width, box.bottom - height],
    [box.left, box.top - 2 * height], [box.left, box.bottom + height],
  ];
  const within = (value, low, high) => Math.max(low, Math.min(high, value));
  return corners.map(([left, top]) =>
    new DOMRect(within(left, frame.left, frame.right - width), within(top, frame.top, frame.bottom - height), width, height));
}

function placeLabels(layer) {
  const frame = layer.getBoundingClientRect(), placed = [];
  const all = [...layer.children].map((node) => ({ label: node.firstElementChild, box: node.getBoundingClientRect(), border: node.clientLeft }));
  // A label counts by the share of each box that it hides, so it may lie on a large thing and never on a small one.
  const costOf = (place, order) => order / 200
    + sum(all.map(({ box }) => shared(place, box) / area(box))) + sum(placed.map((other) => (3 * shared(place, other)) / area(other)));
  for (const { label, box, border } of all.toSorted((a, b) => area(a.box) - area(b.box))) {
    const places = placesAround(box, label.getBoundingClientRect(), frame), costs = places.map(costOf);
    const best = places[costs.indexOf(Math.min(...costs))];
    placed.push(best);
    label.style.translate = `${best.left - box.left - border}px ${best.top - box.top - border}px`;
  }
}

/** Each of `boxes` has its corners as `box`, a `label` and a `kind`. */
export function Boxes({ boxes }) {
  const layer = useRef();
  useLayoutEffect(() => placeLabels(layer.current));
  useLayoutEffect(() => {
    const node = layer.current, observer = new ResizeObserver(() => placeLabels(node));
    observer.observe(node);
    return () => observer.disconnect();
  }, []);
  return html`
    <div id="boxes" ref=${layer}>
      ${boxes.map(({ box, label, kind }) => html`<div class="box ${kind}" style=${styleOf(box)}><span dir="auto">${label}</span></div>`)}
    </div>`;
}
