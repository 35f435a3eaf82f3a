// How an agent, a conversation or a tool call stands, as an icon and in words.
import { Icon } from "./parts.js";
import { tree } from "./store.js";
import { html } from "./view.js";

const looks = {
  asking: { icon: "hand", tone: "warn", label: "Needs you" },
  queued: { icon: "circle-dashed", tone: "quiet", label: "Queued" },
  pending: { icon: "circle-dashed", tone: "quiet", label: "Pending" },
  running: { icon: "loader-circle", tone: "accent", label: "Running" },
  waiting: { icon: "clock", tone: "quiet", label: "Waiting" },
  completed: { icon: "circle-check", tone: "good", label: "Completed" },
  done: { icon: "check", tone: "quiet", label: "Done" },
  unverified: { icon: "triangle-exclamation-point", tone: "bad", label: "Verification failed" },
  failed: { icon: "circle-x", tone: "bad", label: "Failed" },
  denied: { icon: "ban", tone: "bad", label: "Denied" },
  canceled: { icon: "ban", tone: "quiet", label: "Stopped" },
  checkpoint: { icon: "circle-pause", tone: "warn", label: "Checkpoint" },
  limit: { icon: "gauge", tone: "warn", label: "At its limit" },
  crashed: { icon: "unplug", tone: "bad", label: "Interrupted" },
  unreadable: { icon: "triangle-exclamation-point", tone: "bad", label: "Unreadable" },
};

export const lookOf = (status) => looks[status] ?? { icon: "info", tone: "quiet", label: status };

export const isLive = (status) => ["asking", "queued", "running", "waiting"].includes(status);

export const checkFailed = (check) => Boolean(check) && !check.skipped && check.exit_code !== 0;

export function agentStatus(agent) {
  if (agent.asking) return "asking";
  return agent.status === "completed" && checkFailed(agent.evidence?.verify ?? agent.verify) ? "unverified" : agent.status;
}

// nodeStatus is for an agent of the open session, whose process may have died under it.
export const nodeStatus = (agent) => (tree.value.session.status === "crashed" && isLive(agent.status) ? "crashed" : agentStatus(agent));

export function sessionStatus(session) {
  if (session.asking) return "asking";
  return session.busy ? "running" : session.status;
}

// reason puts why an agent has ended, which is worded for models and scripts, in words for the person.
export function reason(error) {
  if (error === "interrupted") return "The whole job was interrupted";
  return error?.replace(/cancelled_by_user \((.+?) stopped (\S+)\)/, (_, who, whom) => `${who === "the person" ? "You" : who} stopped ${whom}`);
}

// activity says in a line what an agent is at, or why it has ended.
export function activity(agent, status) {
  if (agent.flow) return `${agent.flow.ended} of ${agent.flow.all} ended`;
  if (status === "waiting" && !agent.doing?.startsWith("asks ")) return "Waiting for its agents";
  if (status === "completed") return agent.model;
  if (status === "running") return agent.doing ?? agent.model;
  return (isLive(status) ? agent.doing : reason(agent.error)) || lookOf(status).label;
}

export const phaseOf = (agent) => tree.value.spans.get(agent.name)?.at(-1).phase;

export function StatusIcon({ status }) {
  const { icon, tone, label } = lookOf(status);
  return html`<span class="status ${tone}" role="img" aria-label=${label} title=${label}><${Icon} name=${icon} /></span>`;
}

export function StatusBadge({ status }) {
  const { icon, tone, label } = lookOf(status);
  return html`<span class="badge ${tone}"><${Icon} name=${icon} />${label}</span>`;
}
