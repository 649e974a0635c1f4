// Uploads files and folders, one file at a time. The report grows until it is dismissed.

import * as api from "./api.js";
import { checkServer } from "./server.js";
import { set, state } from "./store.js";

export const RARE_ENDINGS = (".3fr .arw .avif .cr2 .cr3 .crw .dcr .dng .erf .heic .heif .hif .iiq .jxl .kdc .mef .mos .mrw .nef .nrw "
  + ".orf .pef .raf .rw2 .rwl .sr2 .srf .srw").split(" ");
const isPicture = ({ name, type }) => type.startsWith("image/") || RARE_ENDINGS.some((end) => name.toLowerCase().endsWith(end));
let queue = Promise.resolve();

addEventListener("beforeunload", (event) => state.uploads?.running && event.preventDefault());

async function* filesIn(entry) {
  const name = entry.fullPath.slice(1);
  if (entry.isFile) return yield { name, read: () => new Promise((...ends) => entry.file(...ends)), isInFolder: name.includes("/") };
  const reader = entry.createReader();
  for (let entries; (entries = await new Promise((...ends) => reader.readEntries(...ends))).length;) {
    for (const inner of entries) if (!inner.name.startsWith(".")) yield* filesIn(inner);
  }
}

async function send({ name, read, isInFolder }, report) {
  try {
    const file = await read();
    if (file.type.startsWith("video/")) throw new Error("A video can only be added through an indexed folder.");
    if (isInFolder && !isPicture(file)) throw new Error("It is no picture.");
    report[(await api.upload(file)) ? "added" : "known"]++;
  } catch (error) {
    report.failures.push({ path: name, error: error.message });
  }
}

/** Queues uploads. Each input is a File, or the file system entry of a dropped file or folder. */
export function addPhotos(inputs) {
  const report = state.uploads ?? { total: 0, done: 0, added: 0, known: 0, failures: [], running: 0, current: "" };
  report.running++;
  set({ uploads: report });
  queue = queue.then(async () => {
    const files = [];
    for (const input of inputs) {
      try {
        if (input instanceof File) files.push({ name: input.name, read: () => input });
        else for await (const file of filesIn(input)) files.push(file);
      } catch (error) {
        report.failures.push({ path: input.name, error: `The browser can't read it. ${error.message}` });
      }
    }
    report.total += files.length;
    for (const file of files) {
      report.current = file.name;
      set();
      await send(file, report);
      report.done++;
    }
    report.running--;
    set();
    checkServer();
  });
}
