// An agent's transcript. It stays at the end until the user scrolls away, and keeps
// only a limited window of entries in the page.
import { Entry, Reply } from "./entry.js";
import { number } from "./format.js";
import { useAction } from "./hooks.js";
import { Icon, Problem } from "./parts.js";
import { loadEarlier, transcripts, tree } from "./store.js";
import { html, useEffect, useLayoutEffect, useRef, useState } from "./view.js";

const page = 30;
const windowSize = 4 * page;
const perFrame = 5; // entries; drawing a whole page of replies at once would delay typing
const nearEnd = 40; // pixels

// useGradual returns the part of a range of entries to draw now. That part starts as what is
// already drawn, or else as the end of the range, and grows each frame until it covers the range.
function useGradual(from, to) {
  const drawn = useRef({ start: 0, end: 0 });
  const [, again] = useState();
  const overlaps = drawn.current.start < to && drawn.current.end > from;
  const kept = overlaps ? drawn.current : { start: to, end: to };
  const start = Math.max(from, kept.start - perFrame);
  const end = Math.min(to, kept.end + perFrame);
  const whole = start === from && end === to;
  useEffect(() => {
    // The timeout lets the browser handle input first, because an effect may run in the task that has just drawn.
    setTimeout(() => {
      drawn.current = { start, end };
      if (!whole) again({});
    });
  }, [start, end, whole]);
  return { start, end, whole };
}

export function Transcript({ agent }) {
  const box = useRef(null);
  const anchor = useRef(null); // an entry that stays in place when the window moves
  const [pinned, setPinned] = useState(null); // the window's first index, or null while it follows the end
  const { first = 0, entries = [], draft = {} } = transcripts.value.get(agent) ?? {};
  const from = Math.max(first, pinned ?? entries.length - page);
  const to = Math.min(entries.length, from + windowSize);
  const later = entries.length - to;
  const { start, end, whole } = useGradual(from, to);

  const move = useAction(async (index, kept) => {
    if (index < first) await loadEarlier(agent);
    const element = box.current.querySelector(`[data-index="${kept}"]`);
    anchor.current = { element, top: element.getBoundingClientRect().top };
    setPinned(index);
  });

  useLayoutEffect(() => {
    if (pinned !== null) return;
    box.current.scrollTop = 0; // the column is reversed, so this is its end
    anchor.current = null;
  }, [pinned]);

  useLayoutEffect(() => {
    if (anchor.current) box.current.scrollTop += anchor.current.element.getBoundingClientRect().top - anchor.current.top;
    if (whole) anchor.current = null;
  }, [pinned, start, end, whole]);

  const onScroll = () => setPinned((index) => (box.current.scrollTop > -nearEnd && !later ? null : (index ?? from)));

  const node = tree.value.agents.get(agent);
  const draw = (entry) => html`<${Entry} key=${entry.index} entry=${entry} agent=${agent} />`;
  const { read = [], unread = [] } = Object.groupBy(entries.slice(start, end), (entry) => (entry.unread ? "unread" : "read"));
  const thinking = node?.display.status === "running" && tree.value.spans.get(agent)?.at(-1).phase === "model" && !draft.text;

  return html`
    <div class="transcript">
      <div class="scroller" ref=${box} role="region" aria-label="Conversation with ${agent}" tabindex="0" onScroll=${onScroll}>
        <div class="column">
          <${Problem} error=${move.error} />
          ${
            from > 0 &&
            html`
            <button class="more" onClick=${() => move.run(Math.max(0, start - page), start)}>Show earlier (${number(start)})</button>`
          }
          ${read.map(draw)}
          ${
            (later === 0 || unread.length > 0) &&
            html`<div class="entry reply"><${Reply} ...${draft} />${thinking && html`<p class="thinking">Thinking…</p>`}</div>`
          }
          ${unread.map(draw)}
          ${later > 0 && html`<button class="more" onClick=${() => move.run(from + page, end - 1)}>Show later (${number(later)})</button>`}
        </div>
      </div>
      ${pinned !== null && html`<button class="jump" onClick=${() => setPinned(null)}><${Icon} name="arrow-down" />Latest</button>`}
    </div>`;
}
