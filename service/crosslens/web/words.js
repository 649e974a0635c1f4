// Formats numbers, dates and values for people to read.

export const number = (count) => count.toLocaleString("en");
export const plural = (count, one, many = `${one}s`) => `${number(count)} ${count === 1 ? one : many}`;
export const percent = (share) => `${Math.round(100 * share)}%`;
export const shown = (value) => (typeof value === "string" ? value : JSON.stringify(value));
export const clock = (seconds) => `${Math.floor(seconds / 60)}:${String(Math.floor(seconds % 60)).padStart(2, "0")}`;
export const folded = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();

export function bytes(count) {
  const [size, unit] = [[1e9, "GB"], [1e6, "MB"]].find(([least]) => count >= least) ?? [1e3, "kB"];
  return `${Number((count / size).toPrecision(3))} ${unit}`;
}

// Dates are local times with no zone, so they must not be moved into the browser's.
function formatter(options) {
  const format = new Intl.DateTimeFormat("en-GB", { timeZone: "UTC", ...options });
  return (text) => {
    const date = new Date(`${text}${"0000-01-01T00:00:00".slice(text.length)}Z`);
    return Number.isNaN(date.getTime()) ? text : format.format(date);
  };
}

export const monthName = formatter({ month: "long", year: "numeric" });
export const day = formatter({ dateStyle: "long" });
export const moment = formatter({ dateStyle: "long", timeStyle: "short" });

/** Rewords a message of the server, which is written for programmers. */
export const plain = (detail) => detail
  .replace(/\b(\d[\d,]{3,}) bytes/g, (_, count) => bytes(Number(count.replaceAll(",", ""))))
  .replace(/\s*[^.]*\/v1\/[^.]*\./g, "");

const FILLER = new Set(("a an the some any and or but nor no not of on in at to by for from with without into onto over under near next "
  + "is are was were be been has have had it its this that these those there their his her as while who which").split(" "));
export const isFiller = (word) => !/[\p{L}\p{N}]/u.test(word) || FILLER.has(word.trim().toLowerCase());
