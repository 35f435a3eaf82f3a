// The tree of the open session's agents.
import { costOf, number } from "./format.js";
import { Cut, Icon, IconButton } from "./parts.js";
import { go, link, withAgent } from "./route.js";
import { Rows } from "./rows.js";
import { StatusIcon } from "./status.js";
import { children, tree } from "./store.js";
import { html, useState } from "./view.js";

const keptDone = 5; // how many of an agent's finished children stay visible
const deepestIndent = 8;

// isDone reports whether an agent and all its descendants have ended without failing.
const isDone = (agent) => ["done", "stopped"].includes(agent.display.group) && (children.value.get(agent.name) ?? []).every(isDone);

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

const hasFailed = (agent) => agent.display.group === "failed";

// failureCount leaves out flows, because it counts their steps.
export const failureCount = () => [...tree.value.agents.values()].filter((agent) => hasFailed(agent) && !agent.flow).length;

// failureRows has the agents that have failed, under their ancestors.
function failureRows(parent, depth) {
  return (children.value.get(parent) ?? []).flatMap((agent) => {
    const below = failureRows(agent.name, depth + 1);
    return below.length > 0 || hasFailed(agent) ? [{ key: agent.name, agent, parent, depth, attributes: { "aria-level": depth + 1 } }, ...below] : [];
  });
}

const descendants = (parent) => (children.value.get(parent) ?? []).flatMap((agent) => [agent, ...descendants(agent.name)]);

const ancestors = ({ parent }) => (parent === null ? [] : [parent, ...ancestors(tree.value.agents.get(parent))]);

export function Tree() {
  const [folded, setFolded] = useState(new Set());
  const [complete, setComplete] = useState(new Set());
  const [filter, setFilter] = useState(false);
  const [jump, setJump] = useState();
  const failures = failureCount();
  const filtered = filter && failures > 0;
  const rows = filtered ? failureRows(null, 0) : rowsUnder(null, 0, folded, complete);
  const toggle = (row) => setFolded(folded.symmetricDifference(new Set([row.key])));
  const open = (row) => (row.hidden ? setComplete(new Set(complete).add(row.parent)) : go(withAgent(row.key)));

  // jumpAfter selects the next agent that has failed or waits for the user, even if it is folded away.
  function jumpAfter(name) {
    const all = descendants(null);
    const start = all.findIndex((agent) => agent.name === name) + 1;
    const next = [...all.slice(start), ...all.slice(0, start)].find((agent) => hasFailed(agent) || (agent.asking && !filtered));
    if (!next) return;
    setFolded(folded.difference(new Set(ancestors(next))));
    setJump({ key: next.name });
  }

  function onKey(key, index, moveTo) {
    const row = rows[index];
    if (key === "f") jumpAfter(row.key);
    else if (key === (row.open ? "ArrowLeft" : "ArrowRight") && row.open !== undefined) toggle(row);
    else if (key === "ArrowRight" && row.open) moveTo(index + 1);
    else if (key === "ArrowLeft" && row.parent) moveTo(rows.findIndex((other) => other.key === row.parent));
  }

  function onChevronClick(event, row) {
    if (row.open === undefined) return;
    event.stopPropagation();
    toggle(row);
  }

  return html`
    ${
      failures > 0 &&
      html`
      <div class="failures">
        <button class="danger" aria-pressed=${filtered} onClick=${() => setFilter(!filtered)}>
          <${Icon} name="circle-x" />${number(failures)} failed<span class="quiet">${filtered ? "Show all" : "Show only these"}</span>
        </button>
        <${IconButton} icon="arrow-down" label="Go to the next failure (f)" onClick=${() => jumpAfter(jump?.key)} />
      </div>`
    }
    <${Rows} key="rows" role="tree" label="Agents" jump=${jump} rows=${rows} height=${48} onOpen=${open} onKey=${onKey}>${(row) => html`
      <span class="guides" style=${{ "--depth": Math.min(row.depth, deepestIndent) }} />
      <span class="twist" onClick=${(event) => onChevronClick(event, row)}>
        ${row.open !== undefined && html`<${Icon} name=${row.open ? "chevron-down" : "chevron-right"} />`}
      </span>
      ${
        row.hidden
          ? html`<span class="show-all">+${number(row.hidden)} more done · <u>show all</u></span>`
          : html`<${AgentLine} agent=${row.agent} />`
      }`}
    <//>`;
}

// AgentLine draws an agent in two lines: its name and cost, and then its activity.
export function AgentLine({ agent }) {
  const { display, activity, model } = agent;
  const doing = display.group === "done" ? [activity, model].filter(Boolean).join(" · ") : activity || model;
  return html`
    <span class="agent-line">
      <${StatusIcon} display=${display} />
      <span class="cut"><b>${agent.name}</b> <span class="quiet">${agent.description}</span></span>
      <span class="figure">${!agent.flow && costOf(agent)}</span>
      <${Cut} class="doing tone-${display.tone}" text=${doing} />
    </span>`;
}

// AgentLink opens the sheet of an agent of the open session.
export function AgentLink({ name }) {
  const agent = tree.value.agents.get(name);
  return agent && html`<a class="item" href=${link(withAgent(name))}><${AgentLine} agent=${agent} /></a>`;
}
