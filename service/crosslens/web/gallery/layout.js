// Justified rows for a whole list, loaded or not.

export const GAP = 4;
const HEADING = 48, USUAL_ASPECT = 4 / 3;
const RUN = 50; // Rows never span two runs, so loading one run moves no photo of another.
const TALLEST_PAGE = 14e6; // Browsers cut off what is taller.

export function aspectOf(hit) {
  if (hit?.text != null) return 1.5;
  return Math.min(2.2, Math.max(0.5, hit?.width / hit?.height || USUAL_ASPECT));
}

/** Parts a run into rows that are about equally wide. */
function* rowsOf(list, start, end, width, wanted) {
  const aspects = Array.from({ length: end - start }, (_, at) => aspectOf(list.hits.get(start + at)));
  let left = aspects.reduce((sum, own) => sum + own), rows = Math.max(1, Math.round((left * wanted) / width));
  const tallest = (rows > 1 ? 2.2 : 1.3) * wanted; // A few photos don't fill their row.
  for (let at = 0; at < aspects.length; rows--) {
    const first = at;
    let sum = aspects[at++];
    while (at < aspects.length && (rows <= 1 || sum + aspects[at] / 2 <= left / rows)) sum += aspects[at++];
    left -= sum;
    yield { first: start + first, last: start + at - 1, height: Math.min(tallest, (width - GAP * (at - first - 1)) / sum) };
  }
}

export function layOut(list, width) {
  const usual = width < 600 ? 120 : list.isTimeline ? 180 : 220;
  const wanted = Math.min(usual, Math.sqrt((TALLEST_PAGE * width) / (1.5 * list.length))), rows = [];
  let top = 0;
  for (const section of list.sections) {
    const end = section.start + section.count;
    for (let start = section.start; start < end; start += RUN) {
      for (const row of rowsOf(list, start, Math.min(end, start + RUN), width, wanted)) {
        const heading = row.first === section.start && section.title ? HEADING : 0;
        rows.push(Object.assign(row, { top, heading, section }));
        top += heading + row.height + GAP;
      }
    }
  }
  return { rows, height: top };
}

/** The index of the last row whose `field` is at most `value`. */
export function rowAt(rows, field, value) {
  let low = 0, high = rows.length - 1;
  while (low < high) {
    const middle = Math.ceil((low + high) / 2);
    if (rows[middle][field] <= value) low = middle;
    else high = middle - 1;
  }
  return low;
}
