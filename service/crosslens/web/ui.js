// Provides the templates and hooks that every view uses. A value in a template is always text, never markup.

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

/** Returns the props of a text field, which keeps what was typed until `value` changes. */
export function useDraft(value) {
  const [text, setText] = useState(value);
  useLayoutEffect(() => setText(value), [value]);
  return { value: text, onInput: (event) => setText(event.target.value) };
}

/** Returns what `load` gave for `subject`, and never for an earlier one. It loads again when the library changes, or at `retry`. */
export function useLoaded(subject, load, ...dependencies) {
  const [loaded, setLoaded] = useState({}), [retries, setRetries] = useState(0);
  useEffect(() => {
    const controller = new AbortController();
    const keep = (outcome) => controller.signal.aborted
      || setLoaded((last) => ({ ...(last.subject === subject && last), subject, ...outcome }));
    if (subject) load(controller.signal).then((value) => keep({ value, error: null }), (error) => keep({ error }));
    return () => controller.abort();
  }, [subject, state.info.revision, state.reconnections, retries, ...dependencies]);
  return { ...(loaded.subject === subject && loaded), retry: () => setRetries((count) => count + 1) };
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

/** Drops the second click of a double click, if the first has brought something else under the pointer, or has sent a form. */
export function dropStrayClicks() {
  let first;
  addEventListener("click", (event) => {
    const control = event.target.closest("button, a");
    if (event.detail === 1) first = control;
    if (event.detail < 2 || (control === first && !control?.matches("form button:not([type=button]), .once"))) return;
    event.preventDefault();
    event.stopPropagation();
  }, { capture: true });
}

/** When the focused control is removed, moves the focus to the nearest part of the page around it. */
export function keepFocus(root) {
  let trail = [];
  root.addEventListener("focusin", (event) => (trail = event.composedPath().filter((node) => node instanceof Element)));
  new MutationObserver(() => {
    if (document.activeElement !== document.body || trail[0]?.isConnected !== false) return;
    const region = trail.find((node) => node.isConnected && node.getAttribute("tabindex") === "-1");
    (region ?? root.querySelector("main")).focus({ preventScroll: true });
  }).observe(root, { childList: true, subtree: true });
}
