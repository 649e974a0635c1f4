// Shows values with their counts. A click on one filters the list by it.

import { go } from "../state/address.js";
import { state } from "../state/store.js";
import { html, submitted, useState } from "../ui.js";
import { folded, monthName, number, shown } from "../words.js";
import { LABELS, MOST_VALUES, metadataOf } from "./counting.js";
import { fieldName, parseChoice } from "./filters.js";

const AT_FIRST = 6, MANY = 20, LONGEST_VALUE = 256;
const KINDS = new Map([["video/", "Video"], ["image/x-raw", "RAW"], ["image/heif", "HEIC"], ["image/webp", "WebP"], ["image/jxl", "JPEG XL"]]);

export const kindName = (type) => KINDS.get(type) ?? type.split("/").at(-1).toUpperCase();
export const periodName = (period) => (period.length > 4 ? monthName(period) : period);
const titleOf = (field) => LABELS.get(field) ?? field.replace(/^metadata\./, "");

function valueName([min, max, ...rest]) {
  if (max === undefined || rest.length) return shown(min);
  return min == null ? `under ${max}` : max == null ? `${min} or more` : `${min} to under ${max}`;
}

export function choiceName(text) {
  const { field, values } = parseChoice(text);
  return `${titleOf(field)}: ${valueName(values)}`;
}

/** Adds up the counts by group. `groupsOf` gives the group, or the groups, of a value. */
function grouped(buckets, groupsOf) {
  const counts = new Map();
  for (const { value, count } of buckets) {
    for (const group of [groupsOf(value)].flat().filter(Boolean)) counts.set(group, (counts.get(group) ?? 0) + count);
  }
  return [...counts].map(([value, count]) => ({ value, count }));
}

/** `widerOf` gives the value that is left when one is unticked. */
const rowsOf = (buckets, name, nameOf = String, widerOf = () => "") => buckets.map(({ value, count }) => {
  const isOn = state.address[name] === value;
  return { text: nameOf(value), count, isOn, changes: { [name]: isOn ? widerOf(value) : value } };
});

function Facet({ title, rows, isPartial, isCut, isKept, children }) {
  const [isWhole, setWhole] = useState(false);
  if (!rows.length && !isKept) return null;
  return html`
    <section class="facet" aria-label=${title} tabindex="-1">
      <h2 dir="auto">${title}</h2>
      ${children}
      <ul>
        ${rows.slice(0, isWhole ? rows.length : AT_FIRST).map(({ text, count, isOn, changes }) => html`
          <li key=${JSON.stringify(changes)}>
            <button aria-pressed=${isOn} title=${text} onClick=${() => go(changes)}>
              <span dir="auto">${text}</span> <small>${number(count)}${isPartial && "+"}</small>
            </button>
          </li>`)}
      </ul>
      ${!rows.length && html`<p class="quiet">${isCut || isPartial ? `None among the ${number(MOST_VALUES)} most common.` : "None here."}</p>`}
      ${rows.length > AT_FIRST && html`
        <button class="link" onClick=${() => setWhole(!isWhole)}>${isWhole ? "Show fewer" : isCut || isPartial ? "Show more" : `Show all ${rows.length}`}</button>`}
    </section>`;
}

function Folders({ buckets }) {
  const [sought, setSought] = useState(""), inside = state.address.folder.replace(/^\/+|\/+$/g, "");
  const withParents = (folder) => folder.split("/").map((_, depth, names) => names.slice(0, depth + 1).join("/"));
  const all = grouped(buckets, withParents).sort((a, b) => b.count - a.count);
  const parentOf = (folder) => folder.split("/").slice(0, -1).join("/");
  const isShown = ({ value }) => (sought ? folded(value).includes(folded(sought)) : [value, parentOf(value)].includes(inside));
  const rows = rowsOf(all.filter(isShown), "folder", (value) => (sought || value === inside ? value : value.split("/").at(-1)), parentOf);
  return html`
    <${Facet} title="Folder" rows=${rows} isPartial=${buckets.length >= MOST_VALUES} isKept=${Boolean(sought)}>
      <input type="search" aria-label="Find a folder" placeholder="Find a folder" value=${sought}
        onInput=${(event) => setSought(event.target.value)} />
    <//>`;
}

function metadataRows(field, buckets) {
  const { is } = state.address;
  return buckets.filter(({ value, count }) => count && shown(value).length <= LONGEST_VALUE).map(({ value, count, min, max }) => {
    const values = min == null && max == null ? [value] : [min, max], choice = JSON.stringify([field, ...values]), isOn = is.includes(choice);
    return { text: valueName(values), count, isOn, changes: { is: isOn ? is.filter((other) => other !== choice) : [...is, choice] } };
  });
}

/** Shows a field's values, with those that are ticked first. Where they are many, one can be found by typing. */
function Values({ field, buckets }) {
  const [sought, setSought] = useState(""), title = titleOf(field), all = metadataRows(field, buckets);
  const rows = all.filter(({ text }) => folded(text).includes(folded(sought))).sort((a, b) => b.isOn - a.isOn);
  return html`
    <${Facet} title=${title} rows=${rows} isCut=${buckets.length >= MOST_VALUES} isKept=${Boolean(sought) || state.address.by.map(fieldName).includes(field)}>
      ${(all.length > MANY || sought) && html`
        <input type="search" aria-label="Find in ${title}" placeholder="Find" value=${sought} onInput=${(event) => setSought(event.target.value)} />`}
    <//>`;
}

function AnotherField({ list }) {
  const [name, setName] = useState(""), { address } = state;
  function add() {
    go({ by: [...new Set([...address.by, name.trim()])], month: address.month });
    setName("");
  }
  return html`
    <form class="row tight" onSubmit=${submitted(add)}>
      <input list="fields" aria-label="Metadata field to count" placeholder="Another field" required value=${name}
        onInput=${(event) => setName(event.target.value)} />
      <datalist id="fields">${[...metadataOf(list).keys()].map((field) => html`<option value=${field} />`)}</datalist>
      <button>Count</button>
    </form>`;
}

function Counted({ counts: { facets, fields } }) {
  const { when, source, country, city } = state.address;
  const periods = grouped(facets.months, (month) => (when ? month : month.slice(0, 4))).reverse();
  const kinds = grouped(facets.kinds, (type) => type.replace(/^video\/.*/, "video/"));
  const countries = (facets.countries.length > 1 || country) && !city ? facets.countries : [];
  const [people, ...others] = fields, valuesOf = (field) => html`<${Values} key=${field} field=${field} buckets=${facets[field]} />`;
  return html`
    <${Facet} title=${when ? "Month" : "Year"} rows=${rowsOf(periods, "when", periodName, (month) => month.slice(0, 4))} />
    ${valuesOf(people)}
    <${Facet} title="Country" rows=${rowsOf(countries, "country")} />
    <${Facet} title="Place" rows=${rowsOf(facets.cities, "city")} />
    <${Facet} title="Source" rows=${facets.sources.length > 1 || source ? rowsOf(facets.sources, "source") : []} />
    <${Folders} buckets=${facets.folders} />
    <${Facet} title="Kind" rows=${rowsOf(kinds, "kind", kindName)} />
    ${others.map(valuesOf)}`;
}

export const Facets = ({ list }) => html`
  ${list.counts?.facets && html`<${Counted} counts=${list.counts} />`}
  ${list.counts?.error && html`<p role="alert">The counts failed. ${list.counts.error.message}</p>`}
  <${AnotherField} list=${list} />`;
