// Draws the entries of a transcript, with a function for each kind.
import { agentPath, post } from "./api.js";
import { Code } from "./code.js";
import { Verification } from "./evidence.js";
import { count, number } from "./format.js";
import { appendDraft, useAction } from "./hooks.js";
import { Markdown } from "./markdown.js";
import { Callout, Cut, Fold, Paged, Problem } from "./parts.js";
import { link, route } from "./route.js";
import { iconOf, StatusIcon } from "./status.js";
import { tree } from "./store.js";
import { AgentLink } from "./tree.js";
import { html, useMemo } from "./view.js";

const longestBubble = 3000; // characters
const firstLine = (text) => text.slice(0, 200).split("\n")[0];

const kinds = {
  user: ({ text, from }) => html`<${Message} text=${text} />${from && html`<p class="hint sender">From ${from}</p>`}`,
  reply: (entry) => html`<${Reply} ...${entry} />`,
  note: ({ text, title }) => html`<${Aside} label="Runtime" hint=${title}><${Code} text=${text} /><//>`,
  summary: ({ text, title }) => html`<${Aside} label=${title} hint=${text}><${Markdown} text=${text} /><//>`,
  end: ({ display, reason }) => html`<${Callout} tone=${display.tone} icon=${iconOf(display)} title=${display.label}>${reason}<//>`,
  notice: ({ text }) => html`<${Callout} tone="quiet" icon="info">${text}<//>`,
  check: ({ check, check_badge }) => html`<${Verification} check=${check} badge=${check_badge} />`,
  evidence: ({ evidence }) => html`
    <p class="hint">
      <a href=${link({ session: tree.value.session.id, view: "changes" })}>${count(evidence.commits, "commit")} on ${evidence.branch}</a>: ${evidence.diff}
    </p>`,
  job: ({ text, agent }) => html`${text && html`<div class="entry user"><${Message} text=${text} /></div>`}<${Agents} names=${[agent]} />`,
};

export function Entry({ entry, agent }) {
  const draw = () => html`
    <div class="entry ${entry.kind}" data-index=${entry.index}>
      ${kinds[entry.kind]?.(entry)}${entry.unread && entry.kind === "user" && html`<${Receipt} name=${agent} own=${!entry.from} />`}
    </div>`;
  return useMemo(draw, [entry]);
}

// Receipt says when an agent will read a message. The user can take their own back while no job is running.
function Receipt({ name, own }) {
  const { session, agents } = tree.value;
  const takeBack = useAction(async () => {
    const { texts } = await post(`${agentPath(session.id, name)}/withdraw`);
    appendDraft(route.value.agent === name ? agentPath(session.id, name) : session.id, texts.join("\n"));
  });
  if (agents.get(name)?.display.live) return html`<p class="hint receipt">Queued for its next request</p>`;
  return html`
    <p class="hint receipt warn">
      Not read yet. The agent will read it when it continues.
      ${own && !session.busy && html`<button class="plain" onClick=${() => takeBack.run()}>Take back</button>`}
    </p>
    <${Problem} title="Could not take it back" error=${takeBack.error} />`;
}

function Message({ text }) {
  if (text.length <= longestBubble) return html`<p class="bubble">${text}</p>`;
  return html`<p class="bubble">${text.slice(0, longestBubble / 5)}…</p><${Aside} label="The whole message"><${Code} text=${text} /><//>`;
}

function Aside({ label, hint = "", children }) {
  return html`<${Fold} summary=${html`<span>${label}</span><span class="cut quiet">${firstLine(hint)}</span>`}>${children}<//>`;
}

export function Reply({ text, reasoning, calls = [] }) {
  const { own = [], delegating } = Object.groupBy(calls, (call) => (call.children ? "delegating" : "own"));
  return html`
    ${reasoning && html`<${Aside} label="Reasoning" hint=${reasoning}><${Markdown} text=${reasoning} /><//>`}
    <${Markdown} text=${text} />
    <${Calls} calls=${own} />
    ${delegating && html`<${Wave} calls=${delegating} />`}`;
}

const Calls = ({ calls }) => html`<${Paged} items=${calls} size=${25}>${(call) => html`<${Call} key=${call.id} call=${call} />`}<//>`;

// Wave lists the agents that one reply has started. The calls that started them are folded away.
function Wave({ calls }) {
  const names = [...new Set(calls.flatMap((call) => call.children))];
  const verb = calls.every((call) => argumentsOf(call).resume) ? "Resumed" : "Delegated to";
  return html`
    <div class="wave">
      <${Fold} summary="${verb} ${count(names.length, "agent")}"><div><${Calls} calls=${calls} /></div><//>
      <${Agents} names=${names} />
    </div>`;
}

function Call({ call }) {
  if (call.could_not_start) {
    return html`<${Callout} tone="bad" title="Could not start${call.subject && `: ${call.subject}`}">${call.result}<//>`;
  }
  const question = call.layout === "question";
  if (question && !call.display.live) return html`<${Question} call=${call} />`;
  const summary = html`
    <code>${call.name}</code>
    <${Cut} class="quiet" text=${question ? "Waiting for an answer" : firstLine(call.summary || call.subject)} />
    <${StatusIcon} display=${call.display} />`;
  if (call.by_user && (call.layout === "command" || call.status === "failed")) {
    return html`<${Fold} class="call" open summary=${summary}><${Code} text=${call.result} /><//>`;
  }
  return html`<${Fold} class="call" summary=${summary}><${Exchange} call=${call} /><//>`;
}

function Question({ call }) {
  return html`
    <${Markdown} text=${call.subject} />
    ${call.answer ? html`<div class="entry user"><${Message} text=${call.answer} /></div>` : html`<p class="hint">Not answered</p>`}`;
}

// Exchange shows a call's arguments and result. Each has its own box, so that a string keeps the line breaks that JSON would hide.
function Exchange({ call }) {
  const parts = Object.entries(argumentsOf(call)).concat(call.result ? [["result", call.result]] : []);
  return parts.map(([name, value]) => html`<p class="label">${name}</p><${Code} text=${asText(value)} />`);
}

function argumentsOf(call) {
  try {
    const parsed = JSON.parse(call.arguments);
    if (parsed?.constructor === Object) return parsed;
  } catch {
    // A model may send arguments that are not JSON.
  }
  return { arguments: call.arguments };
}

const asText = (value) => (typeof value === "string" ? value : JSON.stringify(value));

// Agents lists agents of the open session. If there are more than size, it starts
// with a count for each status, and puts the agents that need attention first.
export function Agents({ names, size = 5 }) {
  const agents = names.map((name) => tree.value.agents.get(name)).filter(Boolean);
  const groups = [...Map.groupBy(agents, (agent) => agent.display.status).values()].sort(([a], [b]) => a.display.rank - b.display.rank);
  const crowded = agents.length > size;
  const total = ({ length, 0: { display } }) => html`<span><${StatusIcon} display=${display} />${number(length)} ${display.label.toLowerCase()}</span>`;
  return html`
    <div class="list">
      ${crowded && html`<p class="meta totals">${groups.map(total)}</p>`}
      <${Paged} items=${crowded ? groups.flat() : agents} size=${size} more=${25}>${({ name }) => html`<${AgentLink} key=${name} name=${name} />`}<//>
    </div>`;
}
