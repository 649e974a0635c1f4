// What an explanation marks in a photo: its things, or else the words that name something.

import { colourOf } from "../search/chips.js";
import { RELEVANT } from "../search/request.js";
import { isFiller, percent } from "../words.js";

const FAINT = 0.1, NOTABLE = 0.5;

function ofThing({ text, span, role, box, chance }, index) {
  const isUnwanted = role === "unwanted";
  return {
    span,
    boxes: [box],
    label: `${text} ${percent(chance)}`,
    kind: `${colourOf(index)} ${chance < RELEVANT ? "unsure" : ""}`,
    chance,
    isUnwanted,
    isDrawn: chance >= (isUnwanted ? RELEVANT : FAINT), // An absent thing has a box too.
  };
}

function ofWord({ text, span, regions }) {
  const boxes = regions.filter(({ box, weight }) => box && weight >= NOTABLE * regions[0].weight).map(({ box }) => box);
  return { span, boxes, label: text, kind: "colour-0", isWord: true };
}

export function marksOf(found) {
  if (found?.things?.length) return found.things.map(ofThing);
  return (found?.alignments ?? []).filter(({ text }) => !isFiller(text)).map(ofWord).filter(({ boxes }) => boxes.length);
}

/** The index of the mark with the smallest box under a point, since the large ones hold the others. */
export function markAt(marks, [x, y]) {
  const under = marks.flatMap(({ boxes, isDrawn, isWord }, index) => (isDrawn || isWord ? boxes : [])
    .filter(([x1, y1, x2, y2]) => x1 <= x && x <= x2 && y1 <= y && y <= y2)
    .map(([x1, y1, x2, y2]) => ({ index, area: (x2 - x1) * (y2 - y1) })));
  return under.sort((a, b) => a.area - b.area)[0]?.index ?? null;
}
