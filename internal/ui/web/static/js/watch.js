// Keeps one stream open for everything that the route shows, and reconnects when the stream breaks.
import { createParser } from "../lib/eventsource-parser.js";
import { batch, computed, effect, signal, untracked } from "../lib/signals.js";
import { offline, request, sharedKey, token } from "./api.js";
import { route } from "./route.js";
import { forget, leaveSession, receive } from "./store.js";

const longestSilence = 40_000; // the server writes every 15 s
const firstPause = 250;
const longestPause = 3000;
const unknown = "It was deleted, or it ran in a folder that is not one of this server’s workspaces.";

export const sessionError = signal(""); // why the route's session cannot be shown

const hidden = signal(document.hidden);
const session = computed(() => route.value.session);

const query = computed(() => {
  if (!session.value || sessionError.value) return "overview=true";
  const transcript = [...new Set(["lead", route.value.agent ?? "lead"])];
  return String(new URLSearchParams({ overview: true, session: session.value, tree: true, transcript }));
});

export function watch() {
  addEventListener("visibilitychange", () => (hidden.value = document.hidden));
  session.subscribe(() => {
    leaveSession();
    sessionError.value = "";
  });
  token.subscribe(() => {
    forget();
    sessionError.value = "";
    offline.value = false;
  });
  effect(() => {
    if (!token.value) return;
    const url = `v1/watch?${query.value}`;
    const leave = new AbortController();
    const start = () => untracked(() => follow(url, leave.signal));
    // A browser allows a host six connections, so only one hidden tab at a time has a stream.
    if (hidden.value) navigator.locks?.request(sharedKey("cadre-watch"), start);
    else start();
    return () => leave.abort();
  });
}

async function follow(url, canceled) {
  let pause = firstPause;
  while (!canceled.aborted) {
    try {
      await read(url, canceled, () => {
        offline.value = false;
        pause = firstPause;
      });
    } catch (error) {
      if (!canceled.aborted && error.status >= 404 && error.status < 500) sessionError.value = error.status === 404 ? unknown : error.message;
      if (!error.status && !error.cause) reportError(error); // a bug in the page, and not an error from the server or the network
    }
    if (canceled.aborted) return;
    offline.value = true;
    await new Promise((resolve) => setTimeout(resolve, pause));
    pause = Math.min(2 * pause, longestPause);
  }
}

async function read(url, canceled, onOpen) {
  const done = new AbortController();
  const giveUp = () => done.abort();
  let timer = setTimeout(giveUp, longestSilence);
  try {
    const response = await request(url, { signal: AbortSignal.any([canceled, done.signal]) });
    const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
    const parser = createParser({ onEvent: ({ event, data }) => receive[event]?.(JSON.parse(data)) });
    onOpen();
    for (;;) {
      const { value } = await reader.read().catch(() => ({})); // treat a broken stream as one that has ended
      if (value === undefined || canceled.aborted) return;
      clearTimeout(timer);
      timer = setTimeout(giveUp, longestSilence);
      batch(() => parser.feed(value));
    }
  } finally {
    clearTimeout(timer);
    giveUp();
  }
}
