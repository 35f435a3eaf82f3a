// The address's fragment says what is shown, so that each view has a link:
// #page=new, #page=roster, or #session=ID with view=TAB and agent=NAME.
import { effect, signal } from "../lib/signals.js";
import { offerToken, sharedKey, token } from "./api.js";

const returnKey = sharedKey("cadre-return");

const parse = (hash) => Object.fromEntries(new URLSearchParams(hash.slice(1)));

export const link = (place) => `#${new URLSearchParams(Object.entries(place).filter(([, value]) => value))}`;

export const route = signal(read());
addEventListener("hashchange", () => (route.value = read()));

// Someone who must sign in first comes back to where they were, also by a link that opens in another tab.
effect(() => (token.value ? localStorage.removeItem(returnKey) : localStorage.setItem(returnKey, link(route.value))));

// read also takes the token out of a sign-in link, and so out of the history.
function read() {
  const { token: given, ...named } = parse(location.hash);
  if (given === undefined) return named;
  const place = Object.keys(named).length > 0 ? named : parse(localStorage.getItem(returnKey) ?? "");
  history.replaceState(null, "", link(place));
  offerToken(given);
  return place;
}

export const go = (place) => location.assign(link(place));

export const withAgent = (agent) => ({ ...route.value, agent });
