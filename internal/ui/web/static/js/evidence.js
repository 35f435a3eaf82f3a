// Shows what the runtime found on each agent's branch, with a button to merge the branch.
import { signal } from "../lib/signals.js";
import { agentPath, offline, post, sessionPath } from "./api.js";
import { Attempts } from "./attempts.js";
import { Code } from "./code.js";
import { count } from "./format.js";
import { useAction, useGet, visits } from "./hooks.js";
import { Callout, Chip, Empty, Fold, Icon, Paged, Problem } from "./parts.js";
import { PullRequestLink, usePullRequest } from "./pullrequest.js";
import { Review } from "./review.js";
import { link, withAgent } from "./route.js";
import { tree } from "./store.js";
import { html, useEffect } from "./view.js";

// useBranches returns the branches that sessions have not merged, checked against git. They are undefined while they load.
export function useBranches(wanted, version) {
  const { data, error } = useGet(wanted && "v1/branches", `${version} ${visits.value}`);
  return { branches: wanted && !error ? data?.branches : [], error };
}

// lastCheck is the latest check of a session's branches against git: {session, error}.
const lastCheck = signal({});

// mergeable says whether an agent has a branch that is waiting to be merged.
export const mergeable = (agent) => Boolean(agent.branch_card?.action);

// useBranchCheck has the server check the open session's branches against git whenever they may have changed.
// The corrected cards come with the tree.
export function useBranchCheck() {
  const { id, busy } = tree.value.session;
  const down = offline.value;
  useEffect(() => {
    if (down) return;
    const keep = (error) => tree.peek()?.session.id === id && (lastCheck.value = { session: id, error });
    post(`${sessionPath(id)}/branches/refresh`).then(
      () => keep(),
      (error) => keep(error.message),
    );
  }, [id, busy, visits.value, down]);
}

export function Changes() {
  const check = lastCheck.value;
  const owners = [...tree.value.agents.values()].filter((agent) => agent.branch_card);
  if (check.session !== tree.value.session.id) return html`<${Empty} icon="git-branch" title="Reading the branches…" />`;
  if (owners.length === 0 && !check.error) {
    return html`
      <${Empty} icon="git-branch" title="No branches yet">
        When an agent ends in a worktree of its own, its diff and test results are here to review and merge.
      <//>`;
  }
  return html`
    <div class="page" tabindex="0" role="region" aria-label="Changes">
      <div class="column wide stack">
        <${Problem} title="The branches could not be checked against git" error=${check.error} />
        <${Paged} items=${owners} size=${10}>${(agent, i) => html`
          <${Evidence} key=${agent.name} agent=${agent} open=${i < 3 && mergeable(agent)} />`}
        <//>
      </div>
    </div>`;
}

// Evidence is the card of the branch on which an agent has worked.
export function Evidence({ agent: worker, open }) {
  const agent = tree.value.agents.get(worker.branch_of) ?? worker;
  const card = agent.branch_card;
  const url = agentPath(tree.value.session.id, agent.name);
  const merge = useAction(() => post(`${url}/merge`));
  const pullRequest = usePullRequest(agent);
  if (!card) return null;
  const notes = new Set([card.warning, ...(agent.notes ?? []), ...(merge.result?.merges.map((one) => one.left_behind) ?? [])]);
  const { evidence, badge, refusal } = card;
  const merging = merge.busy || card.merging;
  return html`
    <article class="card evidence" aria-label="Branch of ${agent.name}">
      <header>
        <div>
          <h2><a href=${link(withAgent(agent.name))}>${agent.name}</a> <span class="quiet">${agent.description}</span></h2>
          <p class="meta">
            <${Chip} icon="git-branch">${card.name}<//>
            ${evidence && html`<span>${count(evidence.commits, "commit")} on <code>${evidence.base.slice(0, 7)}</code></span>`}
            <${PullRequestLink} url=${card.pull_request} />
          </p>
        </div>
        <span role="status">${badge && html`<span class="badge ${badge.tone}"><${Icon} name="git-merge" />${badge.label}</span>`}</span>
        <span class="actions">
          ${!card.removed && card.state !== "in_use" && pullRequest.button}
          ${
            card.action &&
            html`
            <button class=${card.state === "ready" ? "primary" : ""} data-guarded aria-disabled=${merging} onClick=${() => merging || merge.run()}>
              <${Icon} name=${merging ? "loader-circle" : "git-merge"} />${merging ? "Merging…" : card.action}
            </button>`
          }
        </span>
      </header>
      ${[...notes].filter(Boolean).map((text) => html`<${Callout} tone="warn">${text}<//>`)}
      ${merge.error !== refusal?.reason && html`<${Problem} title="Could not merge" error=${merge.error} />`}
      ${
        refusal &&
        !merging &&
        html`<${Callout} tone="bad" role="alert" title="The merge was refused, so your files are unchanged">
        ${refusal.reason}${refusal.detail && html`<${Code} text=${refusal.detail} />`}
      <//>`
      }
      ${pullRequest.panel}
      ${evidence && html`<${Verification} check=${evidence.verify} badge=${card.check} />`}
      ${agent.flow?.kind === "best-of" && html`<${Fold} open=${open} summary=${html`<span>Attempts</span>`}><${Attempts} name=${agent.name} /><//>`}
      ${
        card.removed
          ? html`<p class="unchecked quiet"><${Icon} name="info" />The branch has been removed, so it has no diff.</p><${Review} name=${agent.name} removed />`
          : html`
          <${Fold} open=${open} summary=${html`<span>Diff</span><span class="cut quiet">${evidence?.diff}</span>`}>
            <${Review} name=${agent.name} />
          <//>`
      }
    </article>`;
}

export function Verification({ check, badge }) {
  if (!check) return html`<p class="unchecked quiet"><${Icon} name="info" />Not verified: no verify command is set.</p>`;
  const icon = { good: "circle-check", bad: "circle-x" }[badge.tone];
  const summary = html`
    <span>Verification</span>
    <code class="cut quiet">${check.command}</code>
    <span class=${badge.tone}>${badge.label}</span>
    ${icon && html`<span class="status ${badge.tone}"><${Icon} name=${icon} /></span>`}`;
  return html`<${Fold} open=${badge.tone === "bad"} summary=${summary}><${Code} text=${check.tail || "(no output)"} /><//>`;
}
