// Holds the state that the page is drawn from.

export const state = {
  address: null, // It holds the URL's fields.
  info: null,
  collections: [], // These are the names of those that the key has.
  lost: null, // It says why the page has no collection to show.
  trouble: null, // It says why the server can't be used just now.
  isBusy: false,
  reconnections: 0,
  keyPrompt: null, // It is "needed", "refused" or "change" while the page asks for a key.
  list: null, // It is the timeline, or a search's results.
  selected: null, // It maps ids to hits while photos are being selected.
  duplicates: [], // These are the groups that were last shown.
  issuedKey: null, // Its secret is shown until the user has kept it.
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
