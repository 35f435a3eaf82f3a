// The comments on a diff that have not been sent. The server stores them, also while they are being typed.
import { request } from "./api.js";
import { Problem } from "./parts.js";
import { html, useEffect, useLayoutEffect, useRef, useState } from "./view.js";

const savePause = 400;

// placeOf identifies the line at which a comment ends. A place has at most one comment.
export const placeOf = ({ file, line, code }) => JSON.stringify([file, line, code?.at(-1) ?? ""]);

export const nameOf = ({ file, line }) => (line ? `${file}:${line}` : file);

// useComments returns an agent's comments, starting from those that the server has, and the functions that change them.
export function useComments(url, stored) {
  const [comments, setComments] = useState([]);
  const saving = useRef(Promise.resolve());
  useLayoutEffect(() => setComments(stored ?? []), [stored]);
  // keepalive lets the request outlive the page.
  const store = (comment) => request(`${url}/comments`, { method: "POST", body: JSON.stringify(comment), keepalive: true });
  const settled = () => saving.current.catch(() => {}); // save's caller gets the error
  async function save(comment) {
    await (saving.current = settled().then(() => store(comment)));
    const others = (all) => all.filter((one) => placeOf(one) !== placeOf(comment));
    setComments((all) => (comment.text.trim() ? [...others(all), comment] : others(all)));
  }
  return { comments, save, store, settled };
}

export function Comment({ comment, showPlace, onEdit, onDelete }) {
  const name = nameOf(comment);
  const lines = comment.code?.length > 1 && `${comment.code.length} lines · `;
  return html`
    <div class="comment">
      <header>
        <span class="quiet cut">${showPlace && `${name} · `}${lines}Not sent yet</span>
        <button class="plain" aria-label="Edit the comment on ${name}" onClick=${onEdit}>Edit</button>
        <button class="plain" aria-label="Delete the comment on ${name}" onClick=${onDelete}>Delete</button>
      </header>
      <p>${comment.text}</p>
    </div>`;
}

// Editor edits a comment. onText is told of each change.
export function Editor({ comment, original, drafts, onText, onClose }) {
  const field = useRef(null);
  const unsaved = useRef(null);
  const [error, setError] = useState();
  // flush stores what has been typed, and says whether that worked.
  async function flush() {
    const next = unsaved.current;
    unsaved.current = null;
    try {
      await (next && drafts.save(next));
      return true;
    } catch (failure) {
      unsaved.current ??= next;
      setError(failure.message);
      return false;
    }
  }
  useLayoutEffect(() => {
    field.current.focus();
    const leave = () => unsaved.current && drafts.store(unsaved.current).catch(() => {}); // nobody is left to tell
    addEventListener("pagehide", leave);
    return () => (removeEventListener("pagehide", leave), void flush());
  }, []);
  useEffect(() => {
    const timer = setTimeout(flush, savePause);
    return () => clearTimeout(timer);
  }, [comment.text]);

  async function close(text) {
    unsaved.current = { ...comment, text };
    if (await flush()) onClose();
  }
  function onInput({ target: { value: text } }) {
    unsaved.current = { ...comment, text };
    onText(text);
  }
  function onKeyDown(event) {
    if (event.isComposing || !(event.key === "Escape" || (event.key === "Enter" && !event.shiftKey))) return;
    event.preventDefault(); // Escape must not close the sheet as well
    close(event.target.value);
  }
  return html`
    <div class="comment editing">
      <textarea ref=${field} aria-label="Comment on ${nameOf(comment)}" placeholder="What should change here?"
        value=${comment.text} onInput=${onInput} onKeyDown=${onKeyDown} onBlur=${flush} />
      <${Problem} title="Could not save the comment" error=${error} />
      <footer>
        <span class="quiet cut">${comment.code?.length > 1 ? `${comment.code.length} lines` : "Shift-click a line for a range"}</span>
        <button onClick=${() => close(original)}>Cancel</button>
        <button class="primary" onClick=${() => close(field.current.value)}>Save</button>
      </footer>
    </div>`;
}
