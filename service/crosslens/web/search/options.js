// Shows the controls that change how a list is filtered, ranked and ordered.

import { FILTERS, go, isSearch, without } from "../state/address.js";
import { state } from "../state/store.js";
import { html, submitted, useDraft } from "../ui.js";
import { hasRelevance } from "./request.js";

const TYPED = ["from", "until", "width", "where", "group"];

export const clearFilters = () => go(without([...FILTERS, "group", "relevant"]));

const Switch = ({ isOn, onChange, title, children }) => html`
  <label class="switch" title=${title}>
    <input type="checkbox" role="switch" checked=${isOn} onChange=${(event) => onChange(event.target.checked)} />${children}
  </label>`;

const Choice = ({ name, label, choices }) => html`
  <select aria-label=${label} value=${state.address[name]} onChange=${(event) => go({ [name]: event.target.value })}>
    ${Object.entries(choices).map(([value, text]) => html`<option value=${value}>${text}</option>`)}
  </select>`;

export const RankingOptions = () => html`
  <${Switch} isOn=${state.address.rerank !== "off"} title="Off, the order is that of one-vector search"
    onChange=${(isOn) => go({ rerank: isOn ? "" : "off" })}>Rerank<//>
  <${Choice} name="target" label="What to find" choices=${{ "": "Photos", texts: "Texts" }} />
  <${Choice} name="sort" label="Order" choices=${{ "": "Best first", "-date": "Newest first", date: "Oldest first" }} />`;

export function MoreFilters() {
  const { address } = state, drafts = Object.fromEntries(TYPED.map((name) => [name, useDraft(address[name])]));
  const apply = () => go(Object.fromEntries(TYPED.map((name) => [name, drafts[name].value.trim()])));
  function clear() {
    for (const draft of Object.values(drafts)) draft.onInput({ target: { value: "" } });
    clearFilters();
  }
  return html`
    <details id="more-filters">
      <summary>More filters</summary>
      <form onSubmit=${submitted(apply)}>
        <label>Taken from<input type="date" ...${drafts.from} /></label>
        <label>Taken until<input type="date" ...${drafts.until} /></label>
        <label>Least width<input type="number" min="0" placeholder="pixels" ...${drafts.width} /></label>
        <label>Conditions<input placeholder="price < 20; colour = red" ...${drafts.where}
          title="Separate conditions with ; and alternatives with a comma. A name alone must exist. Or type a JSON filter." /></label>
        ${isSearch(address) && html`<label>One hit for each<input placeholder="product" ...${drafts.group} /></label>`}
        ${hasRelevance(address) && html`
          <${Switch} isOn=${Boolean(address.relevant)} onChange=${(isOn) => go({ relevant: isOn ? "on" : "" })}>Only relevant<//>`}
        <div class="row"><button>Apply</button><button type="button" onClick=${clear}>Clear</button></div>
      </form>
    </details>`;
}
