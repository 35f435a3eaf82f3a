// The address's fragment says what is shown, so that each view has a link:
// #page=new, #page=roster, or #session=ID with view=TAB and agent=NAME.
import { signal } from "../lib/signals.js";
import { signIn } from "./api.js";

export const link = (place) => `#${new URLSearchParams(Object.entries(place).filter(([, value]) => value))}`;

export const route = signal(read());
addEventListener("hashchange", () => (route.value = read()));

// read also takes the token out of a sign-in link, and so out of the history.
function read() {
  const { token, ...place } = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  if (token !== undefined) {
    history.replaceState(null, "", link(place));
    signIn(token);
  }
  return place;
}

export const go = (place) => location.assign(link(place));

export const withAgent = (agent) => ({ ...route.value, agent });
