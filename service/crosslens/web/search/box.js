// Shows the search box, and suggests the library's own people, places and tags while the user types.

import { searchFor } from "../state/address.js";
import * as api from "../state/api.js";
import { retryIfFailed } from "../state/lists.js";
import { state } from "../state/store.js";
import { html, submitted, useDraft, useEffect, useListener, useRef, useState } from "../ui.js";

const PAUSE = 120, LONGEST = 200;
const KINDS = { "about.people": "person", "metadata.tags": "tag", "about.keywords": "keyword" };

/** Returns the ways to complete `typed`, each with the whole text that it makes. An answer for another text is never returned. */
function useSuggestions(typed) {
  const [answer, setAnswer] = useState({});
  useEffect(() => {
    if (!typed?.trim()) return;
    const controller = new AbortController(), characters = [...typed], skipped = Math.max(0, characters.length - LONGEST);
    const completed = (item) => ({ ...item, whole: characters.slice(0, skipped + item.span[0]).join("") + item.text });
    // The box works without suggestions, so their failure needs no message.
    const ask = () => api.suggestions(characters.slice(skipped).join(""), controller.signal)
      .then((items) => setAnswer({ typed, items: items.map(completed) }), () => {});
    const timer = setTimeout(ask, PAUSE);
    return () => {
      clearTimeout(timer);
      controller.abort();
    };
  }, [typed]);
  return answer.typed === typed ? answer.items : [];
}

export function SearchBox() {
  const draft = useDraft(state.address.q), box = useRef(), [typed, setTyped] = useState(null), [active, setActive] = useState(-1);
  const suggestions = useSuggestions(state.info && typed === draft.value ? typed : null);
  useListener("keydown", (event) => {
    if (event.key !== "/" || event.target.matches("input, textarea") || document.querySelector("dialog[open]")) return;
    event.preventDefault();
    box.current.focus();
    box.current.select();
  });
  function suggestFor(text) {
    setTyped(text);
    setActive(-1);
  }
  function search(text) {
    suggestFor(null);
    draft.onInput({ target: { value: text } });
    searchFor({ q: text.trim() });
    retryIfFailed();
  }
  function onInput(event) {
    draft.onInput(event);
    suggestFor(event.target.selectionEnd === event.target.value.length ? event.target.value : null);
  }
  function onKeyDown(event) {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key], places = suggestions.length + 1;
    if (event.isComposing || !suggestions.length || !(step || event.key === "Escape")) return;
    event.preventDefault();
    event.stopPropagation(); // This Escape must not also end a selection.
    if (step) setActive(((active + 1 + step + places) % places) - 1);
    else suggestFor(null);
  }
  return html`
    <form id="search" role="search" onSubmit=${submitted(() => search(suggestions[active]?.whole ?? draft.value))}>
      <input id="query" ref=${box} type="search" dir="auto" autocomplete="off" enterkeyhint="search" aria-label="Describe a photo"
        placeholder="Describe a photo, or drop or paste one" value=${draft.value} ...${{ onInput, onKeyDown }} onBlur=${() => suggestFor(null)}
        role="combobox" aria-autocomplete="list" aria-controls="suggestions" aria-expanded=${suggestions.length > 0}
        aria-activedescendant=${suggestions[active] ? `suggestion-${active}` : null} />
      <button class="primary">Search</button>
      <ul id="suggestions" class="card" role="listbox" aria-label="Suggestions" hidden=${!suggestions.length}
        onMouseDown=${(event) => event.preventDefault()}>
        ${suggestions.map(({ text, field, whole }, index) => html`
          <li id="suggestion-${index}" role="option" aria-selected=${index === active} onClick=${() => search(whole)}>
            <bdi>${text}</bdi> <small>${KINDS[field] ?? "place"}</small>
          </li>`)}
      </ul>
    </form>`;
}
