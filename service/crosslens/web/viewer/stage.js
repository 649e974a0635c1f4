// Shows the photo with its boxes. Pointing highlights a thing, dragging selects a part, and a swipe goes to the next photo.

import { html, useLayoutEffect, useRef, useState } from "../ui.js";
import { Boxes, styleOf } from "./boxes.js";
import { markAt } from "./explanation.js";
import { Picture, Video } from "./media.js";

export const MIDDLE = [0.3, 0.3, 0.7, 0.7];
const MIN_SIDE = 0.02, STEP = 0.05, LONG = 2.5, SWIPE = 60;

export const isVideo = ({ file }) => Boolean(file.type?.startsWith("video/"));
const clamped = (value, low = 0, high = 1) => Math.min(high, Math.max(low, value));

function nudged(box, axis, by, isResizing) {
  const next = [...box], low = box[axis], high = box[axis + 2];
  const shift = isResizing ? 0 : clamped(by, -low, 1 - high);
  next[axis] = low + shift;
  next[axis + 2] = isResizing ? clamped(high + by, low + MIN_SIDE) : high + shift;
  return next;
}

/** Shows the part that is to be searched by, which the keyboard moves and resizes. */
function Part({ box, onChange, onSearch }) {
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

const Shade = ({ boxes }) => html`
  <svg id="shade" viewBox="0 0 1 1" preserveAspectRatio="none" aria-hidden="true">
    <mask id="holes">
      <rect width="1" height="1" fill="#fff" />
      ${boxes.map(([x1, y1, x2, y2]) => html`<rect x=${x1} y=${y1} width=${x2 - x1} height=${y2 - y1} />`)}
    </mask>
    <rect width="1" height="1" opacity=".6" mask="url(#holes)" />
  </svg>`;

function boxesOf(marks, lit, hit) {
  const drawn = marks.flatMap(({ boxes: [box], label, kind, isDrawn }, index) =>
    (box && (isDrawn || index === lit) ? [{ box, label, kind: `${kind} ${index === lit ? "lit" : ""}` }] : []));
  return hit?.box ? [...drawn, { box: hit.box, label: "best match", kind: "best" }] : drawn;
}

export function Stage({ image, hit, marks, lit, part, isZoomed, player, on }) {
  const stage = useRef(), frame = useRef(), press = useRef(), [isAtMoment, setAtMoment] = useState(true);
  const { width = 4, height = 3 } = image.file, isLong = height / width >= LONG, plays = isVideo(image);
  const lines = (hit?.matches ?? []).filter(({ box }) => box), thing = marks.find(({ isDrawn }) => isDrawn);
  const focus = lines[0]?.box ?? thing?.boxes[0] ?? hit?.box ?? hit?.tile ?? (isZoomed ? [0, 0, 1, 1] : null);

  useLayoutEffect(() => {
    const { offsetWidth, offsetHeight } = frame.current, { clientWidth, clientHeight } = stage.current, [x1, y1, x2, y2] = focus ?? [0, 0, 0, 0];
    stage.current.scrollTo(((x1 + x2) * offsetWidth - clientWidth) / 2, ((y1 + y2) * offsetHeight - clientHeight) / 2);
  }, [String(focus), isZoomed]);

  // A part that is given up in the middle of a drag mustn't come back with the next move.
  useLayoutEffect(() => {
    if (!part) press.current = null;
  }, [Boolean(part)]);

  function pointOf({ clientX, clientY }) {
    const { left, top, width, height } = frame.current.getBoundingClientRect();
    return [clamped((clientX - left) / width), clamped((clientY - top) / height)];
  }

  function onPointerDown(event) {
    const isTouch = event.pointerType === "touch", isOnPhoto = frame.current.contains(event.target);
    if (event.button || !event.isPrimary) return (press.current = null);
    const draws = isOnPhoto && !plays && (!isTouch || Boolean(part));
    const isOnControls = plays && isOnPhoto && frame.current.getBoundingClientRect().bottom - event.clientY < 70;
    const swipes = isTouch && !draws && !isZoomed && !isOnControls;
    press.current = { point: pointOf(event), x: event.clientX, y: event.clientY, draws, swipes };
    if (draws) frame.current.setPointerCapture(event.pointerId);
    on.light(isOnPhoto ? markAt(marks, pointOf(event)) : null);
  }

  function onPointerMove(event) {
    const [x, y] = pointOf(event), { point, draws } = press.current ?? {};
    if (!draws) return event.pointerType === "touch" || on.light(frame.current.contains(event.target) ? markAt(marks, [x, y]) : null);
    const box = [Math.min(x, point[0]), Math.min(y, point[1]), Math.max(x, point[0]), Math.max(y, point[1])];
    if (box[2] - box[0] < MIN_SIDE || box[3] - box[1] < MIN_SIDE) return;
    on.light(null);
    on.select(box);
  }

  function onPointerUp({ clientX, clientY }) {
    const { x, y, swipes } = press.current ?? {};
    press.current = null;
    if (swipes && Math.abs(clientX - x) > Math.max(SWIPE, 2 * Math.abs(clientY - y))) on.step(clientX < x ? 1 : -1);
  }

  const form = isZoomed ? "zoomed" : isLong ? "long" : "fitted";
  return html`
    <div id="stage" class=${form} ref=${stage} role="group" aria-label="The photo" tabindex=${form === "fitted" ? null : 0}
      ...${{ onPointerDown, onPointerMove, onPointerUp }} onPointerCancel=${() => (press.current = null)}
      onPointerLeave=${(event) => event.pointerType === "touch" || on.light(null)}>
      <div id="frame" class=${part ? "drawing" : ""} ref=${frame} style=${{ "--aspect": width / height, "--width": `${width}px` }}>
        ${plays
          ? html`<${Video} image=${image} at=${hit?.at ?? 0} player=${player} onTrouble=${on.trouble} onMoment=${setAtMoment} />`
          : html`<${Picture} image=${image} isZoomed=${isZoomed} onTrouble=${on.trouble} />`}
        ${isAtMoment && !part && html`
          ${marks[lit]?.boxes.length > 0 && html`<${Shade} boxes=${marks[lit].boxes} />`}
          ${lines.map(({ box, context }) => html`<mark class="line" title=${context} style=${styleOf(box)} />`)}
          <${Boxes} boxes=${boxesOf(marks, lit, hit)} />`}
        ${part && html`<${Part} box=${part} onChange=${on.select} onSearch=${on.search} />`}
      </div>
    </div>`;
}
