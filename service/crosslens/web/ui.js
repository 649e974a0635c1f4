// What every view is made with. A value in a template is always text, never markup.

import { state } from "./state/store.js";
import { useEffect, useLayoutEffect, useRef, useState } from "./vendor/hooks.js";
import htm from "./vendor/htm.js";
import { h } from "./vendor/preact.js";

export { useEffect, useLayoutEffect, useMemo, useRef, useState } from "./vendor/hooks.js";
export { render } from "./vendor/preact.js";
export const html = htm.bind(h);

export const submitted = (act) => (event) => {
  event.preventDefault();
  act(event);
};

/** A field's text, which is kept until the value that it stands for changes. */
export function useDraft(value) {
  const [text, setText] = useState(value);
  useLayoutEffect(() => setText(value), [value]);
  return { value: text, onInput: (event) => setText(event.target.value) };
}

/** The answer for `subject`, and never another's. It is asked for again when the library changes. */
export function useLoaded(subject, load, ...reasons) {
  const [loaded, setLoaded] = useState({});
  useEffect(() => {
    const controller = new AbortController();
    const keep = (outcome) => controller.signal.aborted
      || setLoaded((last) => ({ ...(last.subject === subject && last), subject, ...outcome }));
    if (subject) load(controller.signal).then((value) => keep({ value, error: null }), (error) => keep({ error }));
    return () => controller.abort();
  }, [subject, state.info.revision, state.reconnections, ...reasons]);
  return loaded.subject === subject ? loaded : {};
}

export function useListener(type, listener) {
  const latest = useRef();
  latest.current = listener;
  useLayoutEffect(() => {
    const call = (event) => latest.current(event);
    addEventListener(type, call);
    return () => removeEventListener(type, call);
  }, [type]);
}

export function useModal() {
  const dialog = useRef();
  useLayoutEffect(() => {
    const node = dialog.current;
    node.showModal();
    return () => node.close();
  }, []);
  return dialog;
}

export const Message = ({ title, children, action, onAction }) => html`
  <section class="message" role="status">
    <h2>${title}</h2>
    <p>${children}</p>
    ${action && html`<button onClick=${onAction}>${action}</button>`}
  </section>`;
