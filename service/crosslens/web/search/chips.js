// Shows the query's parts, the examples and the filters as chips, each of which can be removed.

import { go } from "../state/address.js";
import * as api from "../state/api.js";
import { exampleFile } from "../state/examples.js";
import { state } from "../state/store.js";
import { html, submitted, useDraft, useEffect, useState } from "../ui.js";
import { day } from "../words.js";
import { choiceName, kindName, periodName } from "./facets.js";
import { COLOURS, isThing, partsOf, withoutPart } from "./parts.js";
import { sentenceOf, wordsOf } from "./request.js";

const ROLES = {
  wanted: "", unwanted: "without", date: "date", place: "place", unwanted_date: "not", unwanted_place: "not", words: "words",
};
const FILTER_NAMES = {
  when: periodName,
  country: String,
  city: String,
  source: String,
  folder: (value) => `Folder: ${value}`,
  kind: kindName,
  from: (value) => `From ${day(value)}`,
  until: (value) => `Until ${day(value)}`,
  width: (value) => `At least ${value} pixels wide`,
  where: String,
};

export const colourOf = (index) => `colour-${index % COLOURS}`;

const Chip = ({ kind, label, text, title, onRemove, children }) => html`
  <li class="chip ${kind}" title=${title}>
    ${children}
    <span dir="auto">${label && html`<small>${label}</small> `}${text}</span>
    <button aria-label=${["Remove", label, text].filter(Boolean).join(" ")} onClick=${onRemove}>×</button>
  </li>`;

function titleOf({ role, first_day: first, last_day: last, phrase, clause }) {
  const days = first && last ? `${day(first)} to ${day(last)}` : first ? `From ${day(first)}` : last && `Until ${day(last)}`;
  const title = clause && (days || phrase);
  return title && role.startsWith("unwanted") ? `Left out: ${title}` : title;
}

function Parts({ list, query }) {
  const parts = partsOf(query, list.first.interpretation, list.first.results);
  return parts.map((part) => html`
    <${Chip} key=${`${part.role} ${part.span}`} kind="part ${part.role} ${isThing(part) ? colourOf(part.index) : ""}"
      label=${part.required === false ? "preferably" : ROLES[part.role] ?? "position"} text=${part.text}
      title=${titleOf(part)}
      onRemove=${() => go({ q: withoutPart(query, parts, part), with: "" })} />`);
}

function FileChip({ id }) {
  const [file, setFile] = useState({});
  useEffect(() => {
    const shown = exampleFile(id).then((stored) => ({ name: stored.name, url: URL.createObjectURL(stored) }), () => ({}));
    shown.then(setFile);
    return () => shown.then(({ url }) => URL.revokeObjectURL(url));
  }, [id]);
  return html`
    <${Chip} kind="example" label="like" text=${file.name ?? "an image"} onRemove=${() => go({ file: "" })}>
      ${file.url && html`<img alt="" src=${file.url} onError=${() => setFile({ name: file.name })} />`}
    <//>`;
}

function Examples({ address }) {
  const { like, box, file } = address, words = useDraft(wordsOf(address));
  const chips = (name) => address[name].map((id) => {
    const isPart = box && name === "like" && id === like[0];
    return html`
      <${Chip} key=${name + id} kind="example" label=${name === "like" ? "like" : "less like"} text=${isPart ? "this part" : "this"}
        onRemove=${() => go({ [name]: address[name].filter((other) => other !== id), box: isPart ? "" : box })}>
        <img alt="" src=${isPart ? api.pictureUrl(id, "preview", { box, size: 96 }) : api.pictureUrl(id, "thumbnail")} />
      <//>`;
  });
  return html`
    ${file && html`<${FileChip} key=${file} id=${file} />`}${chips("like")}${chips("unlike")}
    <li key="words">
      <form class="row" onSubmit=${submitted(() => go({ q: "", with: words.value.trim() }))}>
        <input dir="auto" aria-label="Words to add" placeholder="Add words, such as “blue”" ...${words} />
        <button>Add</button>
      </form>
    </li>`;
}

export function Chips({ list }) {
  const { address } = state, query = sentenceOf(address);
  const filters = Object.entries(FILTER_NAMES).filter(([name]) => address[name]);
  return html`
    <ul id="chips" class="row" aria-label="What is searched for">
      ${query && list.first && html`<${Parts} list=${list} query=${query} />`}
      ${(address.file || address.like.length + address.unlike.length > 0) && html`<${Examples} address=${address} />`}
      ${filters.map(([name, nameOf]) => html`
        <${Chip} key=${name} kind="filter" text=${nameOf(address[name])} onRemove=${() => go({ [name]: "" })} />`)}
      ${address.is.map((choice) => html`
        <${Chip} key=${choice} kind="filter" text=${choiceName(choice)}
          onRemove=${() => go({ is: address.is.filter((other) => other !== choice) })} />`)}
    </ul>`;
}
