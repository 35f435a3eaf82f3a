// The overview of all conversations: open questions, running agents, the cost, and the branches to merge.
import { agentPath, post } from "./api.js";
import { Card } from "./cards.js";
import { useBranches } from "./evidence.js";
import { costOf, number } from "./format.js";
import { useAction } from "./hooks.js";
import { MissedAnswers } from "./missed.js";
import { useArrivalOrder, useHeldOrder } from "./order.js";
import { Facts, Icon, Paged, PageHeader, Problem } from "./parts.js";
import { link } from "./route.js";
import { approvals, liveAgents, sessions } from "./store.js";
import { AgentLine } from "./tree.js";
import { html } from "./view.js";

export const liveCount = () => liveAgents.value.agents.length + liveAgents.value.more;

export function Overview() {
  const { sessions: all, more } = sessions.value;
  const cards = useArrivalOrder(approvals.value, (card) => card.id);
  const unmerged = all.filter((session) => session.unmerged > 0).map((session) => [session.id, session.unmerged, session.busy]);
  const { branches, error } = useBranches(all.length > 0, unmerged);
  const { ready = [], troubled = [] } = Object.groupBy(branches ?? [], ({ state }) => (state === "ready" ? "ready" : "troubled"));
  const figures = {
    "Need you": html`<span class=${approvals.value.length ? "warn" : ""}>${number(approvals.value.length)}</span>`,
    "Agents at work": number(liveCount()),
    "Branches to merge": branches && !error ? number(ready.length) : "…",
    [more ? `Cost of the last ${all.length}` : "Total cost"]: costOf(...all),
  };
  return html`
    <${PageHeader} title="Overview" />
    <div class="page" tabindex="0" role="region" aria-label="Overview">
      <div class="column wide stack">
        <${Facts} class="tiles" of=${figures} />
        ${
          cards.length > 0 &&
          html`
          <h2>Waiting for you</h2>
          <${Paged} items=${cards} size=${3} more=${10}>${(card) => html`
            <${Card} key=${card.id} card=${card}><a class="aside cut" href=${link({ session: card.session })}>${card.title}</a><//>`}
          <//>`
        }
        <${MissedAnswers} />
        <${Problem} title="The branches cannot be read" error=${error} />
        <${Branches} title="Ready to review" icon="git-merge" branches=${ready} />
        <${Branches} title="Not ready to merge" icon="git-branch" branches=${troubled} />
        <h2>Running agents</h2>
        <${Running} />
      </div>
    </div>`;
}

const states = { ready: "to merge", unfinished: "unfinished", failing: "failing", conflict: "in conflict" };

// Branches has a row for each conversation.
function Branches({ title, icon, branches }) {
  const tally = (own) => [...Map.groupBy(own, (branch) => states[branch.state])].map(([state, { length }]) => `${number(length)} ${state}`);
  return (
    branches.length > 0 &&
    html`
    <h2>${title}</h2>
    <div class="list">
      <${Paged} items=${[...Map.groupBy(branches, (branch) => branch.session)]} size=${5} more=${25}>${([session, own]) => html`
        <a class="item" key=${session} href=${link({ session, view: "changes" })}>
          <${Icon} name=${icon} /><span class="cut">${own[0].title}</span><span class="figure">${tally(own).join(", ")}</span>
        </a>`}
      <//>
    </div>`
  );
}

const agentKey = (agent) => `${agent.session}/${agent.name}`;

function Running() {
  const { more } = liveAgents.value;
  const [agents, holding] = useHeldOrder(liveAgents.value.agents, agentKey);
  const stop = useAction((agent) => post(`${agentPath(agent.session, agent.name)}/stop`));
  if (agents.length === 0) {
    return html`<p class="list vacant">No agent is running. <a href=${link({ page: "new" })}>Start a conversation</a></p>`;
  }
  return html`
    <${Problem} title="Could not stop" error=${stop.error} />
    <div class="list running" ...${holding}>
      <${Paged} items=${agents} size=${25}>${(agent) => html`
        <div key=${agentKey(agent)} class=${agent.gone ? "gone" : null}>
          <a class="item" href=${link({ session: agent.session, agent: agent.name })}>
            <${AgentLine} agent=${{ ...agent, description: agent.description || agent.title }} />
            <span class="cut quiet origin">${agent.description && agent.title}</span>
          </a>
          ${
            agent.gone
              ? html`<span class="hint">Ended</span>`
              : html`<button class="plain" data-guarded aria-label="Stop ${agent.name}" onClick=${() => stop.run(agent)}>Stop</button>`
          }
        </div>`}
      <//>
    </div>
    ${more > 0 && html`<p class="hint">${number(more)} more are in their conversations’ trees.</p>`}`;
}
