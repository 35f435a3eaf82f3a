// Numbers and times as people read them.
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });
const whole = new Intl.NumberFormat("en");

export const number = whole.format;
export const tokens = compact.format;

export const count = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;

// knownCost is as much of the cost of an agent, a model or a session as is known.
export const knownCost = (spend) => spend.cost_usd ?? spend.known_cost_usd ?? 0;

// costOf gives the total cost of agents, models or sessions. If only a part of it is known, it gives that as a lower bound.
export function costOf(...spends) {
  const known = sum(spends, knownCost);
  if (spends.every((spend) => spend.cost_usd !== null)) return cost(known);
  return known >= 0.0001 ? `≥ ${cost(known)}` : cost(null);
}

// lacksUsage reports whether an agent, a model or a session has used tokens, and none has been reported.
export function lacksUsage(spend) {
  const counts = [spend.input_tokens, spend.cache_read_tokens, spend.cache_write_tokens, spend.output_tokens];
  return !counts.some(Boolean) && (spend.cost_usd !== 0 || spend.requests_without_usage > 0);
}

// cost is in dollars, or null if it is unknown.
export function cost(usd) {
  if (usd === null) return "unknown";
  if (usd === 0 || usd >= 1) return `$${usd.toFixed(2)}`;
  return usd < 0.0001 ? "<$0.0001" : `$${usd.toFixed(usd < 0.01 ? 4 : 3)}`;
}

export function duration(ms) {
  const seconds = Math.round(ms / 1000);
  if (ms < 1000) return `${Math.round(ms)}ms`;
  if (seconds < 10) return `${(ms / 1000).toFixed(1)}s`;
  if (seconds < 60) return `${seconds}s`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)}m ${seconds % 60}s`;
  return `${Math.floor(seconds / 3600)}h ${Math.floor(seconds / 60) % 60}m`;
}

const timeOfDay = new Intl.DateTimeFormat(undefined, { timeStyle: "short" });
const dayOfYear = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric" });

export function when(time) {
  const date = new Date(time);
  return (date.toDateString() === new Date().toDateString() ? timeOfDay : dayOfYear).format(date);
}

export const percent = (part, all) => `${(100 * part) / (all || 1)}%`;

export const sum = (items, of) => items.reduce((total, item) => total + of(item), 0);
