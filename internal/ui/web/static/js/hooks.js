// State that components keep about their requests, and the time.
import { signal } from "../lib/signals.js";
import { get } from "./api.js";
import { useEffect, useRef, useState } from "./view.js";
import { offline } from "./watch.js";

// visits counts the person's returns to the window, before which they may have changed files.
export const visits = signal(0);
addEventListener("focus", () => visits.value++);

// useAction wraps what a control does. It runs once at a time, and keeps its result or error.
// If the server was out of reach it is unsent, until the connection comes back.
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

// useDraft is text that is being typed. It is kept under key, also over a reload.
export function useDraft(key) {
  const [text, setText] = useState(() => sessionStorage.getItem(key) ?? "");
  function type(value) {
    setText(value);
    if (value) sessionStorage.setItem(key, value);
    else sessionStorage.removeItem(key);
  }
  return [text, type];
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
