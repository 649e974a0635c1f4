// Holds the state that the page is drawn from.

export const state = {
  address: null, // It holds the URL's fields.
  info: null,
  trouble: null, // It says why the server can't be used just now.
  isBusy: false,
  reconnections: 0,
  keyPrompt: null, // It is "needed", "refused" or "change" while the page asks for a key.
  list: null, // It is the timeline, or a search's results.
  selected: null, // It maps ids to hits while photos are being selected.
  toast: null,
  uploads: null,
  drafts: new Map(), // It maps a photo's id to its unsaved captions and metadata.
};

let listener, isDue = false;

export const onChange = (draw) => (listener = draw);

export function set(changes = {}) {
  Object.assign(state, changes);
  if (isDue) return;
  isDue = true;
  queueMicrotask(() => {
    isDue = false;
    listener();
  });
}
