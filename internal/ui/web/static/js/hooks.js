// State that components keep about their requests, and the time.
import { get } from "./api.js";
import { useEffect, useRef, useState } from "./view.js";
import { offline } from "./watch.js";

// useAction wraps what a control does. It runs once at a time, and keeps its result or error.
export function useAction(act) {
  const [state, setState] = useState({});
  const busy = useRef(false);
  async function run(...args) {
    if (busy.current) return;
    busy.current = true;
    setState({ busy: true });
    try {
      setState({ result: await act(...args) });
    } catch (error) {
      setState({ error: error.message });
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
    let wanted = true;
    get(url).then(
      (data) => wanted && setState({ url, data }),
      (error) => wanted && setState({ url, error: error.message }),
    );
    return () => (wanted = false);
  }, [url, version, down]);
  return state.url === url ? state : {};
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
