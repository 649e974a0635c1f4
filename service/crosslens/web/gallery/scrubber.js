// Jumps to a month, by a slider along the timeline or from a list.

import { html } from "../ui.js";

const LEAST_APART = 0.035;

export function Scrubber({ sections, current, onJump }) {
  const currentIndex = sections.indexOf(current), share = (index) => index / (sections.length - 1), years = [];
  for (const [index, { month }] of sections.entries()) {
    const year = month.match(/^\d{4}/)?.[0], last = years.at(-1);
    if (year && year !== sections[index - 1]?.month.slice(0, 4) && !(share(index) - last?.top < LEAST_APART)) {
      years.push({ year, top: share(index) });
    }
  }
  const jump = (event) => onJump(sections[event.target.value]);
  return html`
    <div id="scrubber">
      <div class="jump">
        <span aria-hidden="true">▾</span>
        <select aria-label="Go to a month" title="Go to a month" value=${currentIndex} onChange=${jump}>
          ${sections.map(({ title }, index) => html`<option value=${index}>${title}</option>`)}
        </select>
      </div>
      <div class="track">
        <input type="range" aria-label="Timeline" aria-valuetext=${current.title} min="0" max=${sections.length - 1} value=${currentIndex} onInput=${jump} />
        <div class="marks" aria-hidden="true">
          ${years.map(({ year, top }) => html`<span style=${{ top: `${100 * top}%` }}>${year}</span>`)}
          <span class="now" style=${{ top: `${100 * share(currentIndex)}%` }}>${current.title}</span>
        </div>
      </div>
    </div>`;
}
