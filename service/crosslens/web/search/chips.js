// Shows the query's parts, the examples and the filters as chips, each of which can be removed.

import { go, hasExamples } from "../state/address.js";
import { pictureUrl } from "../state/api.js";
import { exampleFile } from "../state/examples.js";
import { retryIfFailed } from "../state/lists.js";
import { state } from "../state/store.js";
import { html, submitted, useDraft, useEffect, useState } from "../ui.js";
import { changesWithout, conditionsOf } from "./conditions.js";
import { wordsOf } from "./request.js";

const Chip = ({ kind, label, text, title, caveat, onRemove, children }) => html`
  <li class="chip ${kind}" title=${title}>
    ${children}
    <span>${label && html`<small>${label}</small> `}<bdi>${text}</bdi></span>
    ${caveat && html`<em>${caveat}</em>`}
    <button aria-label=${["Remove", label, text].filter(Boolean).join(" ")} onClick=${onRemove}>×</button>
  </li>`;

function FileChip({ file: id, ...chip }) {
  const [file, setFile] = useState({});
  useEffect(() => {
    const shown = exampleFile(id).then((stored) => ({ name: stored.name, url: URL.createObjectURL(stored) }), () => ({}));
    shown.then(setFile);
    return () => shown.then(({ url }) => URL.revokeObjectURL(url));
  }, [id]);
  return html`
    <${Chip} ...${chip} text=${file.name ?? "an image"}>
      ${file.url && html`<img alt="" src=${file.url} onError=${() => setFile({ name: file.name })} />`}
    <//>`;
}

const pictureOf = ({ id, box, at }) => (box || at ? pictureUrl(id, "preview", { box, at, size: 96 }) : pictureUrl(id, "thumbnail"));

function WordsToAdd({ address }) {
  const words = useDraft(wordsOf(address));
  function add() {
    go({ q: "", with: words.value.trim() });
    retryIfFailed();
  }
  return html`
    <li>
      <form class="row tight" onSubmit=${submitted(add)}>
        <input dir="auto" aria-label="Words to add" placeholder="Add words, such as “blue”" ...${words} />
        <button>Add</button>
      </form>
    </li>`;
}

export function Chips({ list }) {
  const { address } = state, conditions = conditionsOf(address, list.first);
  function chipOf(condition) {
    const { file, example } = condition, onRemove = () => go(changesWithout(address, conditions, [condition]));
    return html`
      <${file ? FileChip : Chip} ...${condition} onRemove=${onRemove}>${example && html`<img alt="" src=${pictureOf(example)} />`}<//>`;
  }
  const chipsOf = (kind) => conditions.filter((condition) => condition.kind.startsWith(kind)).map(chipOf);
  return html`
    <ul id="chips" class="row" aria-label="What is searched for">
      ${chipsOf("example")}${chipsOf("part")}${chipsOf("filter")}
      ${hasExamples(address) && html`<${WordsToAdd} address=${address} />`}
    </ul>`;
}
