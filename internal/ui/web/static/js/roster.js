// A workspace's agents and chains, where each comes from, and the files that do not load.
import { path } from "./api.js";
import { useGet, visits } from "./hooks.js";
import { Callout, Cut, Count, Facts, Fold, Paged, PageHeader, Problem } from "./parts.js";
import { html, useState } from "./view.js";
import { useWorkspace } from "./workspace.js";

const origins = { extension: "This project", user: "Your own", system: "Built in" };

export function Roster() {
  const { workspace, chip, error } = useWorkspace("roster.workspace");
  const roster = useGet(workspace && path`subagents?branch=${workspace.name}`, visits.value);
  const [filter, setFilter] = useState("");
  const { agents = [], chains = [], errors = [] } = roster.data ?? {};
  const matches = ({ name, description }) => `${name} ${description}`.toLowerCase().includes(filter.trim().toLowerCase());
  const groups = [
    ...Object.entries(origins).map(([kind, title]) => [title, agents.filter((agent) => agent.kind === kind && matches(agent))]),
    ["Chains", chains.filter(matches)],
  ].filter(([, members]) => members.length > 0);

  return html`
    <${PageHeader} title="Roster">${chip}<//>
    <div class="page">
      <div class="column wide stack">
        <input type="search" name="filter" aria-label="Filter the roster" placeholder="Filter by name or description"
          onInput=${(event) => setFilter(event.currentTarget.value)} />
        <${Problem} title="The roster cannot be read" error=${error ?? roster.error} />
        ${
          errors.length > 0 &&
          html`
          <h2>Files that do not load<${Count} n=${errors.length} tone="bad" /></h2>
          <${Paged} items=${errors} size=${5} more=${25}>${({ file, line, message }) => html`
            <${Callout} tone="bad" title=${html`<code>${file}:${line}</code>`}>${message}<//>`}
          <//>`
        }
        ${groups.map(
          ([title, members]) => html`
          <h2>${title}<${Count} n=${members.length} /></h2>
          <div class="list" key=${title}>
            <${Paged} items=${members} size=${50}>${(member) => html`<${Member} key=${member.name} member=${member} />`}<//>
          </div>`,
        )}
        ${roster.data && groups.length === 0 && html`<p class="list vacant">Nothing matches “${filter}”.</p>`}
      </div>
    </div>`;
}

const stepName = (step) => (step.parallel ? `(${step.parallel.map(stepName).join(" + ")})` : step.agent);

function Member({ member }) {
  const summary = html`
    <span class="about">
      <span><b>${member.name}</b>${member.kind !== "system" && html`<${Cut} path class="mono quiet" text=${member.source} />`}</span>
      <span class="cut quiet">${member.description}</span>
    </span>
    ${member.notes.length > 0 && html`<span class="badge warn">Notes</span>`}
    ${member.mode && html`<span class="chip">${member.mode}</span>`}`;
  const facts = {
    Description: member.description,
    Source: member.source,
    Steps: member.steps?.map(stepName).join(" → "),
    Model: member.model,
    Role: member.role,
    Tools: member.tools?.join(", "),
    Plugins: member.plugins?.join(", "),
    Remote: member.remote,
    Runner: member.runner?.join(" "),
    "Called by": member.callers?.join(", "),
  };
  return html`
    <${Fold} class="member" summary=${summary}>
      <${Facts} of=${facts} />
      ${member.notes.map((note) => html`<${Callout} tone="warn" icon="info">${note}<//>`)}
    <//>`;
}
