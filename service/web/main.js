// Ties the controls to the URL, which is the one record of the current search.

import * as api from "./api.js";
import { $, plural } from "./dom.js";
import { FILTER_FIELDS } from "./filters.js";
import { isIndexing, showIndexing, upload } from "./progress.js";
import * as results from "./results.js";
import * as viewer from "./viewer.js";

const options = $("#options"), keyDialog = $("#key-dialog"), drop = $("#drop");
const NO_QUERY = { q: "", like: "", box: "", file: null };
const NO_FILTERS = Object.fromEntries(FILTER_FIELDS.map((name) => [name, ""]));
let info, timer;

// A dropped file can't be in a URL, so it rides in the history entry.
const currentSearch = () => ({ ...Object.fromEntries(new URLSearchParams(location.search)), file: history.state?.file });

function go(changes) {
  const { file, ...fields } = { ...currentSearch(), ...changes };
  const query = new URLSearchParams(Object.entries(fields).filter(([, value]) => value)).toString();
  const isSame = query === location.search.slice(1) && !file && !history.state?.file;
  history[isSame ? "replaceState" : "pushState"]({ file }, "", query ? `?${query}` : location.pathname);
  render();
  scrollTo(0, 0);
}

const actions = {
  open: (hit) => viewer.open(hit, currentSearch().q, actions),
  searchFor: (q) => go({ ...NO_QUERY, q, target: "" }),
  searchLike: (like, box) => go({ ...NO_QUERY, like, box, target: "" }),
  clearFilters: () => go(NO_FILTERS),
  refreshInfo,
};

function showChip({ like, box, file }) {
  const chip = $("#chip"), picture = $("img", chip);
  chip.hidden = !(like || file);
  $("span", chip).textContent = file ? file.name : box ? "Like a part of this" : "Like this";
  URL.revokeObjectURL(picture.src);
  if (file) picture.src = URL.createObjectURL(file);
  else if (like) api.showPicture(picture, like, "thumbnail");
}

function showCount() {
  if (info && !results.isSearch(currentSearch())) $("#summary").textContent = `${plural(info.counts.images, "photo")} in the library`;
}

function render() {
  const search = currentSearch(), filters = FILTER_FIELDS.filter((name) => search[name]).length;
  viewer.close();
  document.title = search.q ? `${search.q} · Crosslens` : "Crosslens";
  document.body.classList.toggle("browsing", !results.isSearch(search));
  $("#query").value = search.q ?? "";
  for (const control of options.querySelectorAll("[name]")) {
    if (control.type !== "checkbox") control.value = search[control.name] ?? "";
  }
  options.elements.rerank.checked = search.rerank !== "off";
  options.elements.relevant.checked = Boolean(search.relevant);
  $("#toggle-filters").textContent = filters ? `Filters (${filters})` : "Filters";
  $("#summary").textContent = "";
  showChip(search);
  showCount();
  results.show(search, actions);
}

async function refreshInfo() {
  clearTimeout(timer);
  const before = info;
  info = await api.info().catch(() => info);
  clearTimeout(timer);
  timer = setTimeout(refreshInfo, isIndexing(info?.indexing) ? 1000 : 8000);
  if (!info) return;
  document.body.classList.toggle("read-only", !info.can_write);
  document.body.classList.toggle("uncalibrated", !info.model.calibrated);
  showIndexing(info.indexing);
  showCount();
  // New photos appear by themselves only where that takes nothing away from under the user.
  const search = currentSearch(), shown = results.hits().length;
  const hasRoom = !shown || (!results.isSearch(search) && shown < 40 && document.activeElement.closest("#grid, dialog") === null);
  if (before && info.counts.images > before.counts.images && hasRoom) results.show(search, actions);
}

const searchByFile = (file) => file && go({ ...NO_QUERY, file });
const addFiles = (files) => upload(files).then(refreshInfo).then(render);

$("#search").onsubmit = (event) => {
  event.preventDefault();
  go({ ...NO_QUERY, q: $("#query").value.trim() });
};
options.onsubmit = options.onchange = (event) => {
  if (event.type === "change" && !event.target.matches("select, [type=checkbox]")) return;
  event.preventDefault();
  go({ ...NO_FILTERS, ...Object.fromEntries(new FormData(options)), rerank: options.elements.rerank.checked ? "" : "off" });
};
$("#toggle-filters").onclick = ({ target }) => {
  $("#filters").hidden = !$("#filters").hidden;
  target.ariaExpanded = String(!$("#filters").hidden);
};
$("#clear-filters").onclick = actions.clearFilters;
$("#chip button").onclick = () => go(NO_QUERY);
$("#pick-query").onclick = () => $("#query-file").click();
$("#pick-uploads").onclick = () => $("#upload-files").click();
for (const [input, take] of [[$("#query-file"), ([file]) => searchByFile(file)], [$("#upload-files"), addFiles]]) {
  input.onchange = () => {
    take([...input.files]);
    input.value = "";
  };
}

addEventListener("paste", (event) => searchByFile(event.clipboardData.files[0]));
addEventListener("dragover", (event) => {
  if (!event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  drop.hidden = false;
  for (const zone of drop.children) zone.classList.toggle("over", zone === event.target);
});
drop.ondragleave = (event) => (drop.hidden = !event.relatedTarget);
addEventListener("drop", (event) => {
  const files = [...event.dataTransfer.files];
  drop.hidden = true;
  if (!files.length) return;
  event.preventDefault();
  if (event.target.dataset?.action === "upload") addFiles(files);
  else searchByFile(files[0]);
});
addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target.matches("input") || $("dialog[open]")) return;
  event.preventDefault();
  $("#query").focus();
  $("#query").select();
});
addEventListener("popstate", render);

addEventListener("key-needed", () => {
  $("#change-key").hidden = false;
  $("#key-error").hidden = !api.key.get();
  if (!keyDialog.open) keyDialog.showModal();
});
$("#change-key").hidden = !api.key.get();
$("#change-key").onclick = () => keyDialog.showModal();
$("form", keyDialog).onsubmit = () => {
  api.key.set($("input", keyDialog).value.trim());
  $("#key-error").hidden = true;
  render();
  refreshInfo();
};

render();
refreshInfo();
