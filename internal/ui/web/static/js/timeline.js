// Where the open session's time and money went: a bar for each agent, and a row for each model.
import { cost, costOf, duration, knownCost, lacksUsage, number, percent, sum, tokens } from "./format.js";
import { useNow } from "./hooks.js";
import { Choice } from "./parts.js";
import { go, link, withAgent } from "./route.js";
import { Rows } from "./rows.js";
import { StatusIcon } from "./status.js";
import { children, tree } from "./store.js";
import { html, useState } from "./view.js";

const phases = { queued: "Queued", model: "Model", tools: "Tools", checks: "Checks", retry: "Retry pause", waiting: "Waiting" };
const workPhases = ["model", "tools", "checks"];
const steps = 1000; // the horizontal resolution of a bar

// intervals returns when an agent was in each phase. A phase that has not ended lasts until end.
function intervals(spans = [], end) {
  return spans
    .map(({ phase, at }, i) => ({ phase, from: at, to: spans[i + 1]?.at ?? Math.max(at, end) }))
    .filter(({ phase }) => phase !== "ended");
}

// axisOf measures time without the pauses between jobs, which would flatten every bar.
function axisOf(rootIntervals) {
  const jobs = [];
  for (const { from, to } of rootIntervals.sort((a, b) => a.from - b.from)) {
    const job = jobs.at(-1);
    if (job && from <= job.to) job.to = Math.max(job.to, to);
    else jobs.push({ from, to });
  }
  const elapsed = (time) => sum(jobs, ({ from, to }) => Math.max(0, Math.min(time, to) - from));
  return { elapsed, length: elapsed(Infinity) || 1 };
}

const subtree = (agent) => [agent, ...(children.value.get(agent.name) ?? []).flatMap(subtree)];

export function Timeline() {
  const [order, setOrder] = useState("tree");
  const { session, spans, usage } = tree.value;
  const now = useNow(session.busy);
  const end = session.display.live ? now : [...spans.values()].reduce((latest, own) => Math.max(latest, own.at(-1).at), 0);
  const roots = children.value.get(null) ?? [];
  const axis = axisOf(roots.flatMap((root) => intervals(spans.get(root.name), end)));
  const rows = roots.flatMap(subtree).map((agent) => {
    const parts = intervals(spans.get(agent.name), end);
    const work = sum(parts, ({ phase, from, to }) => (workPhases.includes(phase) ? to - from : 0));
    return { key: agent.name, agent, parts, work, spent: knownCost(agent) };
  });
  const [slowest, costliest] = ["work", "spent"].map((measure) => topChild(rows, measure));
  if (order !== "tree") rows.sort((a, b) => b[order] - a[order]);
  const peak = (label, row, figure) =>
    row && html`<a href=${link(withAgent(row.key))}>${label} child <b>${row.key}</b> <mark>${figure}</mark></a>`;

  return html`
    <div class="timeline">
      <${Models} usage=${usage} />
      <div class="toolbar">
        <${Choice} label="Order" options=${{ tree: "Tree order", work: "Slowest", spent: "Costliest" }} value=${order} onChange=${setOrder} />
        <p class="peaks">${peak("Slowest", slowest, duration(slowest?.work))}${peak("Costliest", costliest, cost(costliest?.spent ?? 0))}</p>
        <ul class="legend">${Object.entries(phases).map(([phase, label]) => html`<li><i class=${phase} />${label}</li>`)}</ul>
      </div>
      <div class="lane axis" aria-hidden="true">
        <span>Agent</span>
        <span class="ticks">${[0, 0.5, 1].map((share) => html`<span>${share && duration(share * axis.length)}</span>`)}</span>
        <span class="figure" title="Its time at the model, in tools and in checks">Work</span>
        <span class="figure">Cost</span>
      </div>
      <${Rows} role="listbox" label="Timeline" rows=${rows} height=${32} onOpen=${(row) => go(withAgent(row.key))}>${(row) => html`
        <span class="lane">
          <span class="who">
            <${StatusIcon} display=${row.agent.display} />
            <span class="cut">${row.key} <span class="quiet">${row.agent.description}</span></span>
          </span>
          <${Bar} parts=${row.parts} axis=${axis} />
          <${Figure} peak=${row === slowest}>${duration(row.work)}<//>
          <${Figure} peak=${row === costliest}>${costOf(row.agent)}<//>
        </span>`}
      <//>
    </div>`;
}

// topChild returns the row of the child with the highest value of a measure, or null if all children are equal.
function topChild(rows, measure) {
  const ranked = rows.filter((row) => row.agent.parent).sort((a, b) => b[measure] - a[measure]);
  return ranked[0]?.[measure] > ranked.at(-1)?.[measure] ? ranked[0] : null;
}

const Figure = ({ peak, children }) => html`<span class="figure">${peak ? html`<mark>${children}</mark>` : children}</span>`;

// Bar has one path for each phase, and leaves out boxes that would be drawn in the same place.
function Bar({ parts, axis }) {
  const x = (time) => Math.min(steps - 2, Math.round((steps * axis.elapsed(time)) / axis.length));
  const box = ({ from, to }) => `M${x(from)} 0h${Math.max(2, x(to) - x(from))}v1H${x(from)}z`;
  const byPhase = Object.groupBy(parts, (part) => part.phase);
  return html`
    <svg class="bar" viewBox="0 0 ${steps} 1" preserveAspectRatio="none" aria-hidden="true">
      ${["queued", "waiting", "retry", ...workPhases]
        .filter((phase) => byPhase[phase])
        .map(
          (phase) => html`
        <path class=${phase} d=${[...new Set(byPhase[phase].map(box))].join("")}>
          <title>${phases[phase]}: ${duration(sum(byPhase[phase], ({ from, to }) => to - from))}</title>
        </path>`,
        )}
    </svg>`;
}

function Models({ usage }) {
  const models = usage.models.toSorted((a, b) => knownCost(b) - knownCost(a));
  const total = sum(models, knownCost);
  const tokenCell = (spend, n) => html`<td class="wide">${lacksUsage(spend) ? "unknown" : tokens(n)}</td>`;
  const cells = (spend) => html`
    <td>${number(spend.requests)}</td>
    ${tokenCell(spend, spend.input_tokens)}
    ${tokenCell(spend, spend.cache_read_tokens + spend.cache_write_tokens)}
    ${tokenCell(spend, spend.output_tokens)}
    <td><b>${costOf(spend)}</b></td>`;
  return (
    models.length > 0 &&
    html`
    <table class="models" aria-label="Cost per model">
      <thead>
        <tr>
          <th>Model</th><th class="share">Share of cost</th><th>Requests</th>
          <th class="wide">Input</th><th class="wide">Cached</th><th class="wide">Output</th><th>Cost</th>
        </tr>
      </thead>
      <tbody>
        ${models.map(
          (model) => html`
          <tr key=${model.model}>
            <th scope="row">${model.model}</th>
            <td class="share"><span class="meter"><i style=${{ width: percent(knownCost(model), total) }} /></span></td>
            ${cells(model)}
          </tr>`,
        )}
        ${models.length > 1 && html`<tr class="quiet"><th scope="row">All models</th><td class="share" />${cells(usage)}</tr>`}
      </tbody>
    </table>`
  );
}
