// Requests to the server, and the token that they carry.
import { signal } from "../lib/signals.js";

// A proxy may serve several servers at one origin, each under its own path, and they must not share a token.
const prefix = new URL(".", location).pathname;
export const sharedKey = (name) => (prefix === "/" ? name : name + prefix);

const tokenKey = sharedKey("cadre-token");
const signOutKey = sharedKey("cadre-signed-out"); // changes at each sign-out, which tells the other tabs

export const token = signal(localStorage.getItem(tokenKey));
export const refused = signal(false); // the server did not take the latest token
export const offline = signal(false); // the stream is broken

const retryPause = 1000;
const noAnswer = "The server does not answer. Check that cadre serve is running, then try again.";
const noRecord = "The connection broke, and the server has no record of it. If the server has restarted, look at the conversation before you try again.";

let spareToken = null; // from a sign-in link, while the stored token has not been refused

// Another tab may sign in or out, also while this page waits in the browser's history.
const readToken = () => (token.value = localStorage.getItem(tokenKey));
addEventListener("pageshow", readToken);
addEventListener("storage", ({ key }) => {
  if (key === signOutKey) sessionStorage.clear();
  readToken();
});

// offerToken is for a link, which may be old. Its token is used only if the stored one does not work.
export function offerToken(text) {
  if (token.peek() && token.peek() !== text) spareToken = text;
  else signIn(text);
}

export function signIn(text) {
  spareToken = null;
  localStorage.setItem(tokenKey, text);
  refused.value = false;
  token.value = text;
}

// signOut also throws away the drafts, in every tab.
export function signOut() {
  spareToken = null;
  sessionStorage.clear();
  localStorage.setItem(signOutKey, Date.now());
  dropToken();
}

// dropToken keeps the drafts, since a server that has restarted refuses its old token.
// The drafts are drawn only beside data from the server, so only someone with a valid token sees them.
function dropToken() {
  localStorage.removeItem(tokenKey);
  token.value = null;
}

function onRefusal(sent) {
  if (sent !== readToken()) return; // another token has taken its place, perhaps in another tab
  if (spareToken) return signIn(spareToken);
  refused.value = true;
  dropToken();
}

// path is a template tag that escapes each value as one component of a URL.
export const path = (parts, ...values) => String.raw(parts, ...values.map(encodeURIComponent));

export const sessionPath = (session) => path`v1/sessions/${session}`;
export const agentPath = (session, agent) => path`v1/sessions/${session}/agents/${agent}`;

const throwLost = (cause) => {
  throw Object.assign(new Error(noAnswer, { cause }), { lost: true });
};

// request throws an error with the server's message and HTTP status if the request fails.
// If no reply came from the server itself, the error's lost is true.
export async function request(url, options) {
  const sent = token.peek();
  const headers = { ...options?.headers, Authorization: `Bearer ${sent}`, "Content-Type": "application/json" };
  const response = await fetch(url, { ...options, headers }).catch(throwLost);
  const { ok, status } = response;
  if (ok) return response;
  if (status === 401) onRefusal(sent);
  const { error } = await response.json().catch(() => ({}));
  if (!error && status >= 500) throwLost(status); // a proxy has answered
  throw Object.assign(new Error(error ?? `The server answered with status ${status}.`), { status });
}

export const get = async (url, signal) => (await request(url, { signal })).json();

// post returns the server's reply. If the reply is lost, the request may still have been
// carried out, so post waits until the server can say what became of it.
export async function post(url, body) {
  if (offline.peek()) await request("healthz"); // if this fails, it is certain that nothing was sent
  const headers = { "Idempotency-Key": crypto.getRandomValues(new Uint32Array(4)).join("-") };
  const send = async (to, json) => (await request(to, { method: "POST", headers, body: json })).json().catch(throwLost);
  for (let tries = 0; ; tries++) {
    try {
      return await (tries === 0 ? send(url, JSON.stringify(body)) : send("v1/outcome"));
    } catch (error) {
      if (error.status === 424) throw new Error(noRecord, { cause: error });
      if (!error.lost) throw error;
    }
    if (tries > 0) await new Promise((resolve) => setTimeout(resolve, retryPause));
  }
}
