// Draws only the rows that are near the screen, and keeps the reader's place when rows move.

import { amend, visit } from "../state/address.js";
import { state } from "../state/store.js";
import { html, useEffect, useLayoutEffect, useListener, useMemo, useRef, useState } from "../ui.js";
import { plural } from "../words.js";
import { GAP, aspectOf, layOut, rowAt } from "./layout.js";
import { Scrubber } from "./scrubber.js";
import { selectRange } from "./selection.js";
import { Tile } from "./tile.js";

const MARGIN = 600, MOST_TILES = 480, LOADED_AHEAD = 20;

const coveredByHeader = () => Math.max(0, document.querySelector("header").getBoundingClientRect().bottom);
/** Returns how far the page is scrolled into a node, in pixels. */
const depthIn = (node) => coveredByHeader() - node.getBoundingClientRect().top;

function useWidth(box) {
  const [width, setWidth] = useState(0);
  useLayoutEffect(() => {
    const measure = () => setWidth(box.current?.clientWidth ?? 0), observer = new ResizeObserver(measure);
    measure();
    observer.observe(box.current);
    return () => observer.disconnect();
  }, []);
  return width;
}

function rowsNear(rows, depth) {
  let first = rowAt(rows, "top", depth - MARGIN), last = rowAt(rows, "top", depth + innerHeight + MARGIN);
  while (rows[last]?.last - rows[first]?.first >= MOST_TILES) rows[first + 1].top < depth ? first++ : last--;
  return rows.slice(first, last + 1);
}

function placeAt(list, rows, depth) {
  const row = rows[rowAt(rows, "top", depth + 1)];
  return depth <= 0 || !row ? null : { id: list.hits.get(row.first)?.id, position: row.first, past: depth - row.top };
}

function placeOf(list, address) {
  if (list.places.has(visit())) return list.places.get(visit());
  const month = list.sections.find((section) => section.month === address.month);
  return month && { position: month.start, past: 0 };
}

function positionAfterKey(rows, position, key) {
  const index = rowAt(rows, "first", position), other = rows[index + { ArrowUp: -1, ArrowDown: 1 }[key]];
  if (other) return Math.min(other.last, other.first + position - rows[index].first);
  return { ArrowLeft: position - 1, ArrowRight: position + 1, Home: 0, End: rows.at(-1).last }[key];
}

const Heading = ({ row: { section, top, heading }, list }) => html`
  <div class="heading row" style=${{ top: `${top}px`, height: `${heading}px` }}>
    <h2>${section.title}</h2>
    ${list.isTimeline && html`<span class="quiet">${plural(section.count, "photo")}</span>`}
    ${list.isTimeline && state.selected && html`
      <button class="link" aria-label="Select all of ${section.title}"
        onClick=${() => selectRange(list, section.start, section.start + section.count - 1)}>Select all</button>`}
  </div>`;

export function Gallery({ list }) {
  const box = useRef(), width = useWidth(box), [, redraw] = useState(), { address } = state;
  const [active, setActive] = useState(0), memory = useRef({}).current;
  const { rows, height } = useMemo(() => layOut(list, width || 1), [list, list.changes, width]);
  const rowOf = (position) => rows[rowAt(rows, "first", position)];

  // When the rows have moved, those around the reader's place are drawn at once, so that no tile loses its focus.
  const isArriving = memory.visit !== visit(), hasMoved = width > 0 && (isArriving || memory.rows !== rows);
  const place = hasMoved && placeOf(list, address);
  const sinceLastEvent = isArriving ? 0 : scrollY - memory.scrolled;
  const depth = place ? rowOf(list.positions.get(place.id) ?? place.position).top + place.past + sinceLastEvent
    : isArriving ? 0 : depthIn(box.current);
  const near = width ? rowsNear(rows, depth) : [];

  function notePlace() {
    list.places.set(memory.visit, placeAt(list, rows, depthIn(box.current)));
    memory.scrolled = scrollY;
    redraw({});
  }

  function scrollToDepth(wanted) {
    scrollBy(0, wanted - depthIn(box.current));
    scrollBy(0, wanted - depthIn(box.current)); // The header may have come into view, or left it.
    notePlace();
  }

  function focusTile(position) {
    const row = rowOf(position), now = depthIn(box.current);
    const lowest = row.top + row.heading + row.height + 80 - innerHeight + coveredByHeader();
    if (row.top < now || lowest > now) scrollToDepth(row.top < now ? row.top : lowest);
    memory.awaited = position;
    setActive(position);
    redraw({});
  }

  useListener("scroll", () => memory.visit === visit() && notePlace());
  useListener("resize", () => redraw({}));

  useLayoutEffect(() => {
    if (!hasMoved) return;
    Object.assign(memory, { visit: visit(), rows });
    if (place) return scrollToDepth(depth);
    if (isArriving) scrollTo(0, 0);
    notePlace();
  });

  // A closed viewer leaves the focus on the photo that it showed last.
  useLayoutEffect(() => {
    const last = list.positions.get(memory.viewed);
    memory.viewed = address.caption || address.photo;
    if (!memory.viewed && last != null) focusTile(last);
  }, [address.photo, address.caption]);

  useLayoutEffect(() => {
    const button = memory.awaited === tabStop && box.current.querySelector(".tile.active button");
    if (!button) return;
    memory.awaited = null;
    queueMicrotask(() => button.focus({ preventScroll: true }));
  });

  if (near.length) list.range = [near[0].first, near.at(-1).last];
  useEffect(() => {
    const timer = setTimeout(() => list.load(list.range[0], list.range[1] + LOADED_AHEAD), 60); // Skip the rows that only scroll past.
    return () => clearTimeout(timer);
  }, [list, list.length, ...list.range]);

  const section = rows[rowAt(rows, "top", depth + 1)].section, month = depth > 0 ? section.month ?? "" : "";
  useEffect(() => {
    const timer = setTimeout(() => address.photo || month === address.month || amend({ month }), 300);
    return () => clearTimeout(timer);
  }, [month, address]);

  function onKeyDown(event) {
    const next = event.target.closest(".tile") && !event.altKey ? positionAfterKey(rows, active, event.key) : undefined;
    if (next === undefined) return;
    event.preventDefault();
    focusTile(Math.min(list.length - 1, Math.max(0, next)));
  }

  // Tab reaches one tile: the last that had the focus, or else the first on the screen.
  const isNear = active >= list.range[0] && active <= list.range[1];
  const tabStop = isNear ? active : rows[rowAt(rows, "top", depth + 1)].first;
  const drawn = near.flatMap((row) => {
    const nodes = row.heading ? [html`<${Heading} key=${`heading ${row.first}`} row=${row} list=${list} />`] : [];
    for (let position = row.first, left = 0; position <= row.last; position++) {
      const hit = list.hits.get(position), wide = aspectOf(hit) * row.height;
      const style = { top: `${row.top + row.heading}px`, left: `${left}px`, width: `${wide}px`, height: `${row.height}px` };
      nodes.push(hit && list.positions.get(hit.id) === position
        ? html`<${Tile} key=${`hit ${hit.id}`} ...${{ list, hit, position, style }} isActive=${position === tabStop} onFocus=${setActive} />`
        : html`<div key=${position} class="tile waiting" style=${style} />`);
      left += wide + GAP;
    }
    return nodes;
  });

  // The last month must be able to reach the top of the screen.
  const hasMonths = list.isTimeline && list.sections.length > 1;
  const least = hasMonths ? rowOf(list.sections.at(-1).start).top + innerHeight : 0;
  return html`
    <div id="gallery" class=${list.isTimeline ? "" : "ranked"} ref=${box} role="group" aria-label="Photos" tabindex="-1"
      style=${{ height: `${width && Math.max(height, least)}px` }} onKeyDown=${onKeyDown}>${drawn}</div>
    ${hasMonths && html`<${Scrubber} sections=${list.sections} current=${section} onJump=${({ start }) => scrollToDepth(rowOf(start).top)} />`}`;
}
