// Requests to the server, and the token that they carry.
import { signal } from "../lib/signals.js";

const tokenKey = "cadre-token";

export const token = signal(localStorage.getItem(tokenKey));
export const refused = signal(false); // the server did not take the latest token

addEventListener("storage", () => (token.value = localStorage.getItem(tokenKey))); // from another tab

export function signIn(text) {
  localStorage.setItem(tokenKey, text);
  refused.value = false;
  token.value = text;
}

export function signOut() {
  localStorage.removeItem(tokenKey);
  token.value = null;
}

// path is a template tag that keeps each value within its part of a URL.
export const path = (parts, ...values) => String.raw(parts, ...values.map(encodeURIComponent));

export const sessionPath = (session) => path`v1/sessions/${session}`;
export const agentPath = (session, agent) => path`v1/sessions/${session}/agents/${agent}`;

// request throws the server's own words for a failure, with its status.
export async function request(url, options) {
  const sent = token.peek();
  const headers = { Authorization: `Bearer ${sent}`, "Content-Type": "application/json" };
  const response = await fetch(url, { ...options, headers }).catch((cause) => {
    throw new Error("The server does not answer. Check that cadre serve is running, then try again.", { cause });
  });
  if (response.ok) return response;
  if (response.status === 401 && sent === token.peek()) {
    refused.value = true;
    signOut();
  }
  const { error } = await response.json().catch(() => ({ error: `The server answered with status ${response.status}.` }));
  throw Object.assign(new Error(error), { status: response.status });
}

export const get = async (url, signal) => (await request(url, { signal })).json();

export const post = async (url, body) => (await request(url, { method: "POST", body: JSON.stringify(body) })).json();
