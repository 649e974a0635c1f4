// Lays out a whole list in justified rows, whether or not its hits are loaded.

export const GAP = 4;
const HEADING = 48, USUAL_ASPECT = 4 / 3;
const RUN = 50; // Rows never span two runs, so loading one run moves no photo of another.
const TALLEST_PAGE = 14e6; // Browsers cut off what is taller.

export function aspectOf(hit) {
  if (hit?.text != null) return 1.5;
  return Math.min(2.2, Math.max(0.5, hit?.width / hit?.height || USUAL_ASPECT));
}

/** Splits a run into rows that are about equally wide. */
function* rowsOf(list, start, end, width, targetHeight) {
  const aspects = Array.from({ length: end - start }, (_, index) => aspectOf(list.hits.get(start + index)));
  let left = aspects.reduce((sum, aspect) => sum + aspect), rows = Math.max(1, Math.round((left * targetHeight) / width));
  const tallest = (rows > 1 ? 2.2 : 1.3) * targetHeight; // A few photos don't fill their row.
  for (let next = 0; next < aspects.length; rows--) {
    const first = next;
    let sum = aspects[next++];
    while (next < aspects.length && (rows <= 1 || sum + aspects[next] / 2 <= left / rows)) sum += aspects[next++];
    left -= sum;
    yield { first: start + first, last: start + next - 1, height: Math.min(tallest, (width - GAP * (next - first - 1)) / sum) };
  }
}

export function layOut(list, width) {
  const usual = width < 600 ? 120 : list.isTimeline ? 180 : 220;
  const targetHeight = Math.min(usual, Math.sqrt((TALLEST_PAGE * width) / (1.5 * list.length))), rows = [];
  let top = 0;
  for (const section of list.sections) {
    const end = section.start + section.count;
    for (let start = section.start; start < end; start += RUN) {
      for (const row of rowsOf(list, start, Math.min(end, start + RUN), width, targetHeight)) {
        const heading = row.first === section.start && section.title ? HEADING : 0;
        rows.push(Object.assign(row, { top, heading, section }));
        top += heading + row.height + GAP;
      }
    }
  }
  return { rows, height: top };
}

/** Returns the index of the last row whose `field` is at most `value`. */
export function rowAt(rows, field, value) {
  let low = 0, high = rows.length - 1;
  while (low < high) {
    const middle = Math.ceil((low + high) / 2);
    if (rows[middle][field] <= value) low = middle;
    else high = middle - 1;
  }
  return low;
}
