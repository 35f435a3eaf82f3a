// Hooks for requests, drafts and the current time.
import { signal } from "../lib/signals.js";
import { get, offline } from "./api.js";
import { useEffect, useLayoutEffect, useRef, useState } from "./view.js";

// visits counts how often the window has regained the focus. The user may have changed files in between.
export const visits = signal(0);
addEventListener("focus", () => visits.value++);

// useAction wraps the async action of a control. Only one call runs at a time, and its result or error is returned.
// If the server could not be reached, unsent is true until the connection comes back.
export function useAction(act) {
  const [state, setState] = useState({});
  const busy = useRef(false);
  const down = offline.value;
  useEffect(() => void (down || setState((old) => (old.unsent ? {} : old))), [down]);
  async function run(...args) {
    if (busy.current) return;
    busy.current = true;
    setState({ busy: true });
    try {
      setState({ result: await act(...args) });
    } catch (error) {
      setState({ error: error.message, unsent: Boolean(error.cause) });
    }
    busy.current = false;
  }
  return { ...state, run };
}

// useGet reads url, if there is one, and again when version changes or the connection comes back.
export function useGet(url, version) {
  const [state, setState] = useState({});
  const down = offline.value;
  useEffect(() => {
    if (!url || down) return;
    const leave = new AbortController();
    const keep = (outcome) => leave.signal.aborted || setState({ url, ...outcome });
    get(url, leave.signal).then(
      (data) => keep({ data }),
      (error) => keep({ error: error.message }),
    );
    return () => leave.abort();
  }, [url, version, down]);
  return state.url === url ? state : {};
}

const draftChanges = new EventTarget(); // an event's type is the draft's key

export const readDraft = (key) => sessionStorage.getItem(key) ?? "";

// setDraft changes a draft, also in a box that is showing it.
export function setDraft(key, text) {
  draftChanges.dispatchEvent(new CustomEvent(key, { detail: text }));
  if (text) sessionStorage.setItem(key, text);
  else sessionStorage.removeItem(key);
}

export const appendDraft = (key, text) => setDraft(key, [readDraft(key), text].filter(Boolean).join("\n"));

// useDraft is like useState for text that is being typed. It saves the text under key, so the text survives a reload.
export function useDraft(key) {
  const [text, setText] = useState(() => readDraft(key));
  useLayoutEffect(() => {
    const onChange = (event) => setText(event.detail);
    draftChanges.addEventListener(key, onChange);
    return () => draftChanges.removeEventListener(key, onChange);
  }, [key]);
  return [text, (value) => setDraft(key, value)];
}

// useNow returns the time, and while ticking draws the component again twice a second.
export function useNow(ticking) {
  const [, tick] = useState();
  useEffect(() => {
    if (!ticking) return;
    const timer = setInterval(() => tick(Date.now()), 500);
    return () => clearInterval(timer);
  }, [ticking]);
  return Date.now();
}
