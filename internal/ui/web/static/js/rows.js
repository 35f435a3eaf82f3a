// A virtual list: only the visible rows are in the page. Tab stops at the list
// once, the arrow keys move within it, and Enter opens a row.
import { html, useEffect, useId, useRef, useState } from "./view.js";

const spare = 4; // rows beyond each edge

// Each of rows has a key, and may have the attributes of its element. onKey gets the keys that Rows has no use for.
// Whenever jump is a new object, the selection moves to the row that has its key.
export function Rows({ rows, height, role, label, jump, onOpen, onKey, children: draw }) {
  const id = useId();
  const box = useRef(null);
  const [top, setTop] = useState(0);
  const [room, setRoom] = useState(0);
  const [key, setKey] = useState();
  const cursor = Math.max(
    0,
    rows.findIndex((row) => row.key === key),
  );
  useEffect(() => setTop(box.current.scrollTop), [rows.length]);
  useEffect(() => {
    const observer = new ResizeObserver(([{ contentRect }]) => setRoom(contentRect.height));
    observer.observe(box.current);
    return () => observer.disconnect();
  }, []);

  useEffect(() => void (jump && moveTo(rows.findIndex((row) => row.key === jump.key))), [jump]);

  function moveTo(index) {
    const to = Math.max(0, Math.min(index, rows.length - 1));
    const { scrollTop, clientHeight } = box.current;
    box.current.scrollTop = Math.min(to * height, Math.max(scrollTop, (to + 1) * height - clientHeight));
    setKey(rows[to].key);
  }

  function onKeyDown(event) {
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    const page = Math.floor(box.current.clientHeight / height);
    const step = { ArrowDown: 1, ArrowUp: -1, PageDown: page, PageUp: -page, End: rows.length, Home: -rows.length }[event.key];
    if (step) moveTo(cursor + step);
    else if (event.key === "Enter" || event.key === " ") onOpen(rows[cursor]);
    else return onKey?.(event.key, cursor, moveTo);
    event.preventDefault();
  }

  function open(row) {
    setKey(row.key);
    onOpen(row);
  }

  const first = Math.floor(top / height) - spare;
  const last = first + Math.ceil(room / height) + 2 * spare;
  const shown = [...rows.keys()].filter((i) => i === cursor || (i >= first && i < last));
  return html`
    <div class="rows" ref=${box} role=${role} aria-label=${label} aria-activedescendant="${id}-${cursor}" tabindex="0"
      onScroll=${(event) => setTop(event.currentTarget.scrollTop)} onKeyDown=${onKeyDown}>
      <div role="none" style=${{ height: `${rows.length * height}px` }}>
        ${shown.map(
          (i) => html`
          <div key=${rows[i].key} id="${id}-${i}" class="row" role=${role === "tree" ? "treeitem" : "option"} aria-selected=${i === cursor}
            style=${{ top: `${i * height}px`, height: `${height}px` }} onClick=${() => open(rows[i])} ...${rows[i].attributes}>
            ${draw(rows[i])}
          </div>`,
        )}
      </div>
    </div>`;
}
