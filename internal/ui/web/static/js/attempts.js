// The attempts of a best of N side by side, with a button to pick another winner.
import { agentPath, post, sessionPath } from "./api.js";
import { Code } from "./code.js";
import { Diff } from "./diff.js";
import { useAction, useGet } from "./hooks.js";
import { Markdown } from "./markdown.js";
import { Facts, Fold, Icon, Problem } from "./parts.js";
import { link, withAgent } from "./route.js";
import { tree } from "./store.js";
import { html } from "./view.js";

export function Attempts({ name }) {
  const { session, agents } = tree.value;
  const flow = agents.get(name);
  const { data, error } = useGet(`${agentPath(session.id, name)}/attempts`, `${flow?.stopped} ${flow?.flow.ended} ${session.busy}`);
  const pick = useAction((attempt) => post(`${sessionPath(session.id)}/commands/pick`, { args: attempt }));
  if (!data) return error ? html`<${Problem} error=${error} />` : html`<p class="quiet">Reading the attempts…</p>`;
  return html`
    <p class="verdict" role="status">${data.verdict}</p>
    <${Problem} title="Could not pick it" error=${pick.error} />
    <div class="attempts">
      ${data.attempts.map((attempt) => html`<${Attempt} key=${attempt.name} ...${attempt} busy=${session.busy || pick.busy} onPick=${pick.run} />`)}
    </div>`;
}

function Attempt({ name, model, display, winner, pickable, tests, cost, turns, changes, problem, answer, diff, busy, onPick }) {
  const facts = {
    Status: html`<span class=${display.tone}>${display.label}</span>`,
    Tests: html`<span class=${tests.tone}>${tests.label}</span>`,
    Cost: cost,
    Changes: changes.map((span) => html`<span class=${span.tone}>${span.text}</span>`),
    Turns: turns,
    Model: model,
  };
  return html`
    <div class="attempt ${winner ? "winner" : ""}" role="group" aria-label="Attempt ${name}">
      <header>
        <p><a href=${link(withAgent(name))}><b>${name}</b></a></p>
        ${winner && html`<span class="badge good"><${Icon} name="check" />Winner</span>`}
        ${pickable && html`<button data-guarded aria-label="Pick ${name}" disabled=${busy} onClick=${() => onPick(name)}>Pick</button>`}
      </header>
      <${Facts} class="figures" of=${facts} />
      ${problem && html`<${Fold} summary=${html`<span class="bad">Problem</span>`}><${Code} text=${problem} /><//>`}
      ${answer && html`<${Fold} open=${!diff} summary=${html`<span>Answer</span><span class="cut quiet">${answer.slice(0, 200)}</span>`}><${Markdown} text=${answer} /><//>`}
      <${Diff} text=${diff} />
    </div>`;
}
