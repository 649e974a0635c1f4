// Lights a word's regions, and a region's words.

import { $, element } from "./dom.js";

const shade = $("#shade").getContext("2d");
const NOTABLE = 0.5; // Of a word's strongest weight.
let words = [], regions = new Map();

export function place(node, [x1, y1, x2, y2]) {
  const [left, top, width, height] = [x1, y1, x2 - x1, y2 - y1].map((side) => `${100 * side}%`);
  Object.assign(node.style, { left, top, width, height });
}

/** Darkens the photo but for the boxes, each as clear as its strength. */
function spotlight(boxes) {
  const { width, height } = shade.canvas;
  shade.reset();
  if (!boxes.length) return;
  shade.fillStyle = "#000000b8";
  shade.fillRect(0, 0, width, height);
  Object.assign(shade, { globalCompositeOperation: "destination-out", fillStyle: "#000", filter: "blur(2px)" });
  for (const { box: [x1, y1, x2, y2], strength } of boxes) {
    shade.globalAlpha = strength ** 2;
    shade.fillRect(x1 * width, y1 * height, (x2 - x1) * width, (y2 - y1) * height);
  }
}

export function lightNothing() {
  for (const { node } of [...words, ...regions.values()]) node.classList.remove("lit");
  spotlight([]);
}

function lightWord(word) {
  lightNothing();
  word.node.classList.add("lit");
  word.node.style.setProperty("--strength", "100%");
  regions.get(word.regions[0]?.index)?.node.classList.add("lit");
  spotlight(word.regions);
}

function lightRegion(region) {
  lightNothing();
  region.node.classList.add("lit");
  spotlight([{ box: region.box, strength: 1 }]);
  for (const { word, strength } of region.words) {
    word.node.classList.add("lit");
    word.node.style.setProperty("--strength", `${100 * strength}%`);
  }
}

/** The smallest region under the pointer, since the large ones hold the others. */
export function lightPoint(x, y) {
  const area = ({ box: [x1, y1, x2, y2] }) => (x2 - x1) * (y2 - y1);
  const under = [...regions.values()].filter(({ box: [x1, y1, x2, y2] }) => x1 <= x && x <= x2 && y1 <= y && y <= y2);
  if (under.length) lightRegion(under.sort((a, b) => area(a) - area(b))[0]);
  else lightNothing();
}

export function showAlignments(text, alignments, onChooseRegion) {
  const characters = [...text], parts = []; // Spans count code points.
  let position = 0;
  words = [];
  regions = new Map();
  for (const { span: [start, end], regions: attended } of alignments) {
    if (start < position) continue;
    const own = attended.filter(({ box }) => box).map((region) => ({ ...region, strength: region.weight / attended[0].weight }));
    const word = { regions: own, node: element("button", { className: "word" }, characters.slice(start, end).join("")) };
    const light = () => lightWord(word);
    Object.assign(word.node, { onmouseenter: light, onfocus: light, onclick: light, onmouseleave: lightNothing, onblur: lightNothing });
    words.push(word);
    parts.push(characters.slice(position, start).join(""), word.node);
    position = end;
    for (const { index, box, label, attribute, strength } of own.filter((region) => region.strength >= NOTABLE)) {
      if (!regions.has(index)) regions.set(index, { box, label: [attribute, label].filter(Boolean).join(" "), words: [] });
      regions.get(index).words.push({ word, strength });
    }
  }
  for (const region of regions.values()) {
    region.node = element("button", {
      className: "region",
      ariaLabel: `Select the region of: ${region.words.map(({ word }) => word.node.textContent).join(" ")}`,
      onfocus: () => lightRegion(region),
      onblur: lightNothing,
      onclick: () => onChooseRegion(region.box),
    }, element("span", {}, region.label));
    place(region.node, region.box);
  }
  $("#words").replaceChildren(...parts, characters.slice(position).join(""));
  if (!text) $("#words").replaceChildren();
  $("#regions").replaceChildren(...[...regions.values()].map(({ node }) => node));
  lightNothing();
}
