// Everything that the page is drawn from.

export const state = {
  address: null, // The URL's fields.
  info: null,
  trouble: null, // Why the server can't be used just now.
  isBusy: false,
  reconnections: 0,
  keyPrompt: null, // "needed", "refused" or "change".
  list: null, // The timeline, or a search's results.
  selected: null, // Hits by id, while photos are being selected.
  deleting: [], // Ids that are hidden while their deletion can be undone.
  deleted: [], // Ids that this page has deleted, in order.
  toast: null,
  uploads: null,
  drafts: new Map(), // Unsaved captions and metadata, by photo.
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
