// An agent's conversation. It follows the end until the person scrolls away,
// and never has more than a window of entries in the page.
import { Entry, Reply, Run } from "./entry.js";
import { number } from "./format.js";
import { useAction } from "./hooks.js";
import { Callout, Icon, Problem } from "./parts.js";
import { isLive, nodeStatus, phaseOf } from "./status.js";
import { loadEarlier, transcripts, tree } from "./store.js";
import { html, useEffect, useLayoutEffect, useRef, useState } from "./view.js";

const page = 30;
const most = 4 * page;
const perFrame = 5; // entries; a page of replies at once would hold up the keyboard
const nearEnd = 40; // pixels

// useGradual returns the part of a range to draw now. It keeps what it has, or
// else begins at the range's end, and grows with each frame until it is whole.
function useGradual(from, to) {
  const drawn = useRef({ start: 0, end: 0 });
  const [, again] = useState();
  const overlaps = drawn.current.start < to && drawn.current.end > from;
  const kept = overlaps ? drawn.current : { start: to, end: to };
  const start = Math.max(from, kept.start - perFrame);
  const end = Math.min(to, kept.end + perFrame);
  const whole = start === from && end === to;
  useEffect(() => {
    // An effect may run early, in the task that has just drawn.
    setTimeout(() => {
      drawn.current = { start, end };
      if (!whole) again({});
    });
  }, [start, end, whole]);
  return { start, end, whole };
}

// runs and notices are placed among the entries by their time.
export function Transcript({ agent, runs = [], notices = [] }) {
  const box = useRef(null);
  const anchor = useRef(null); // an entry that stays in place when the window moves
  const [held, setHeld] = useState(null); // the window's first index, or null to follow
  const { first = 0, entries = [], draft = {} } = transcripts.value.get(agent) ?? {};
  const from = Math.max(first, held ?? entries.length - page);
  const to = Math.min(entries.length, from + most);
  const later = entries.length - to;
  const { start, end, whole } = useGradual(from, to);

  const move = useAction(async (index, kept) => {
    if (index < first) await loadEarlier(agent);
    const element = box.current.querySelector(`[data-index="${kept}"]`);
    anchor.current = { element, top: element.getBoundingClientRect().top };
    setHeld(index);
  });

  useLayoutEffect(() => {
    if (held !== null) return;
    box.current.scrollTop = 0; // the column is reversed, so this is its end
    anchor.current = null;
  }, [held]);

  useLayoutEffect(() => {
    if (anchor.current) box.current.scrollTop += anchor.current.element.getBoundingClientRect().top - anchor.current.top;
    if (whole) anchor.current = null;
  }, [held, start, end, whole]);

  const onScroll = () => setHeld((index) => (box.current.scrollTop > -nearEnd && !later ? null : (index ?? from)));

  const timed = (time, view) => ({ at: Date.parse(time), view });
  const node = tree.value.agents.get(agent);
  const draw = (entry) => html`<${Entry} key=${entry.index} entry=${entry} live=${node && isLive(nodeStatus(node))} />`;
  const { read = [], unread = [] } = Object.groupBy(entries.slice(start, end), (entry) => (entry.unread ? "unread" : "read"));
  const shown = read.map((entry) => timed(entry.time, draw(entry)));
  const others = [
    ...runs.map((run) => timed(run.started, html`<${Run} key=${run.name} agent=${run} />`)),
    ...notices.map(({ time, text }, i) =>
      timed(time, html`<div class="entry" key="notice ${i}"><${Callout} tone="quiet" icon="info">${text}<//></div>`),
    ),
  ]
    .filter(({ at }) => (start === 0 || at >= shown[0]?.at) && (!later || at <= shown.at(-1)?.at))
    .slice(0, most);
  const thinking = node && nodeStatus(node) === "running" && phaseOf(node) === "model" && !draft.text;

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
          ${[...shown, ...others].sort((a, b) => a.at - b.at).map(({ view }) => view)}
          ${
            (later === 0 || unread.length > 0) &&
            html`<div class="entry reply"><${Reply} ...${draft} />${thinking && html`<p class="thinking">Thinking…</p>`}</div>`
          }
          ${unread.map(draw)}
          ${later > 0 && html`<button class="more" onClick=${() => move.run(from + page, end - 1)}>Show later (${number(later)})</button>`}
        </div>
      </div>
      ${held !== null && html`<button class="jump" onClick=${() => setHeld(null)}><${Icon} name="arrow-down" />Latest</button>`}
    </div>`;
}
