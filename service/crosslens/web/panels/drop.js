// Takes an image that is pasted or dropped anywhere.

import { searchByFile } from "../state/examples.js";
import { state } from "../state/store.js";
import { showToast } from "../state/toasts.js";
import { addPhotos } from "../state/uploads.js";
import { html, useListener, useState } from "../ui.js";

export function Drop() {
  const [over, setOver] = useState(null), canWrite = state.info?.can_write;
  const zoneOf = ({ target }) => target.dataset?.zone ?? "search";
  useListener("paste", ({ clipboardData, target }) => {
    // Text that is copied from a document comes with a picture of itself.
    const isText = target.matches?.("input, textarea") && clipboardData.types.includes("text/rtf");
    if (clipboardData.files.length && !isText) searchByFile(clipboardData.files[0]);
  });
  useListener("dragover", (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    setOver(zoneOf(event));
  });
  useListener("dragleave", (event) => event.relatedTarget || setOver(null));
  useListener("drop", (event) => {
    const items = [...event.dataTransfer.items].filter(({ kind }) => kind === "file");
    setOver(null);
    if (!items.length) return;
    event.preventDefault();
    const entries = items.map((item) => item.webkitGetAsEntry() ?? item.getAsFile());
    if (zoneOf(event) === "search" && entries.length === 1 && !entries[0].isDirectory) searchByFile(items[0].getAsFile());
    else if (canWrite) addPhotos(entries);
    else showToast("Your key is read-only, so it can't add photos. Drop one image to search by it.");
  });
  const zone = (name, text) => html`<div data-zone=${name} class=${over === name ? "over" : ""}>${text}</div>`;
  return over && html`<div id="drop">${zone("search", "Search by this image")}${canWrite && zone("add", "Add to the library")}</div>`;
}
