// The open session's agents, under their callers.
import { cost, number } from "./format.js";
import { Icon } from "./parts.js";
import { go, link, withAgent } from "./route.js";
import { Rows } from "./rows.js";
import { activity, agentStatus, nodeStatus, StatusIcon } from "./status.js";
import { children, tree } from "./store.js";
import { html, useState } from "./view.js";

const keptDone = 5; // of one caller's finished children
const deepestIndent = 8;

// An agent is done with once nothing in it or under it runs or has failed.
const isDone = (agent) => ["completed", "canceled"].includes(agentStatus(agent)) && (children.value.get(agent.name) ?? []).every(isDone);

function rowsUnder(parent, depth, folded, complete) {
  const agents = children.value.get(parent) ?? [];
  const done = parent === null || complete.has(parent) ? [] : agents.filter(isDone);
  const hidden = new Set(done.length > keptDone + 1 ? done.slice(0, -keptDone) : []);
  const rows = agents
    .filter((agent) => !hidden.has(agent))
    .flatMap((agent) => {
      const open = children.value.has(agent.name) ? !folded.has(agent.name) : undefined;
      const row = { key: agent.name, agent, parent, depth, open, attributes: { "aria-level": depth + 1, "aria-expanded": open } };
      return open ? [row, ...rowsUnder(agent.name, depth + 1, folded, complete)] : row;
    });
  if (hidden.size) rows.push({ key: `${parent} more`, hidden: hidden.size, parent, depth, attributes: { "aria-level": depth + 1 } });
  return rows;
}

export function Tree() {
  const [folded, setFolded] = useState(new Set());
  const [complete, setComplete] = useState(new Set());
  const rows = rowsUnder(null, 0, folded, complete);
  const toggle = (row) => setFolded(folded.symmetricDifference(new Set([row.key])));
  const open = (row) => (row.hidden ? setComplete(new Set(complete).add(row.parent)) : go(withAgent(row.key)));

  function onKey(key, index, moveTo) {
    const row = rows[index];
    if (key === (row.open ? "ArrowLeft" : "ArrowRight") && row.open !== undefined) toggle(row);
    else if (key === "ArrowRight" && row.open) moveTo(index + 1);
    else if (key === "ArrowLeft" && row.parent) moveTo(rows.findIndex((other) => other.key === row.parent));
  }

  function onTwist(event, row) {
    if (row.open === undefined) return;
    event.stopPropagation();
    toggle(row);
  }

  return html`
    <${Rows} role="tree" label="Agents" rows=${rows} height=${48} onOpen=${open} onKey=${onKey}>${(row) => html`
      <span class="guides" style=${{ "--depth": Math.min(row.depth, deepestIndent) }} />
      <span class="twist" onClick=${(event) => onTwist(event, row)}>
        ${row.open !== undefined && html`<${Icon} name=${row.open ? "chevron-down" : "chevron-right"} />`}
      </span>
      ${
        row.hidden
          ? html`<span class="show-all">+${number(row.hidden)} more done · <u>show all</u></span>`
          : html`<${NodeLine} agent=${row.agent} />`
      }`}
    <//>`;
}

// AgentLine is an agent in two lines: who it is and what it has cost, then what it is at.
export function AgentLine({ agent, status }) {
  return html`
    <span class="agent-line">
      <${StatusIcon} status=${status} />
      <span class="cut"><b>${agent.name}</b> <span class="quiet">${agent.description}</span></span>
      <span class="figure">${!agent.flow && cost(agent.cost_usd)}</span>
      <span class="cut doing ${status}">${activity(agent, status)}</span>
    </span>`;
}

const NodeLine = ({ agent }) => html`<${AgentLine} agent=${agent} status=${nodeStatus(agent)} />`;

// AgentLink opens the sheet of an agent of the open session.
export function AgentLink({ name }) {
  const agent = tree.value.agents.get(name);
  return agent && html`<a class="item" href=${link(withAgent(name))}><${NodeLine} agent=${agent} /></a>`;
}
