// The sheet that covers the conversation and shows one agent's transcript, children, evidence and settings.
import { agentPath, post } from "./api.js";
import { Attempts } from "./attempts.js";
import { Path, Queue } from "./cards.js";
import { Code } from "./code.js";
import { Composer } from "./composer.js";
import { Agents } from "./entry.js";
import { Evidence, Verification } from "./evidence.js";
import { cost, costOf, duration, lacksUsage, number, tokens } from "./format.js";
import { appendDraft, useAction, useDraft, useGet, useNow } from "./hooks.js";
import { Markdown } from "./markdown.js";
import { Callout, Choice, Count, Empty, Facts, Fold, Icon, IconButton, Offline, Problem } from "./parts.js";
import { go, withAgent } from "./route.js";
import { StatusBadge } from "./status.js";
import { approvals, children, tree } from "./store.js";
import { Transcript } from "./transcript.js";
import { html, useLayoutEffect, useRef, useState } from "./view.js";

const pathOf = (agent) => (agent ? [...pathOf(tree.value.agents.get(agent.parent)), agent.name] : []);

// Sheet stays in the page while it is closed, so that the browser restores the focus when it closes.
export function Sheet({ name }) {
  const dialog = useRef(null);
  const close = () => go(withAgent());
  useLayoutEffect(() => {
    if (!name) return dialog.current.close();
    if (!dialog.current.open) dialog.current.showModal();
    dialog.current.focus();
  }, [name]);

  const agent = tree.value.agents.get(name);
  return html`
    <dialog class="sheet" ref=${dialog} aria-label=${name} tabindex="-1"
      onCancel=${close} onMouseDown=${(event) => event.target === dialog.current && close()}>
      ${
        name &&
        html`
        <div>
          <${Offline} />
          <div class="sheet-top">
            <${Path} session=${tree.value.session.id} names=${pathOf(agent)} />
            <${IconButton} icon="x" label="Close" onClick=${close} />
          </div>
          ${
            agent
              ? html`<${Agent} key=${name} agent=${agent} />`
              : html`<${Empty} icon="users" title="No such agent">This conversation has no agent named ${name}.<//>`
          }
        </div>`
      }
    </dialog>`;
}

function Agent({ agent }) {
  const { session } = tree.value;
  const url = agentPath(session.id, agent.name);
  const live = session.busy && agent.display.live;
  const now = useNow(live);
  const stop = useAction(() => post(`${url}/stop`));
  const below = children.value.get(agent.name)?.map((child) => child.name) ?? [];
  const tabs = {
    ...(!agent.flow && { conversation: "Conversation" }),
    ...(agent.flow?.kind === "best-of" && { attempts: "Attempts" }),
    ...(below.length > 0 && { children: html`Children<${Count} n=${below.length} />` }),
    ...((agent.branch_card || agent.branch_of) && { evidence: "Evidence" }),
    ...(agent.todos && { todos: "To-do list" }),
    spec: "Details",
  };
  const [chosen, setTab] = useState();
  const tab = chosen in tabs ? chosen : Object.keys(tabs)[0];
  const panels = {
    attempts: () => html`<${Attempts} name=${agent.name} />`,
    children: () => html`<${Agents} names=${below} size=${25} />`,
    evidence: () => html`<${Evidence} agent=${agent} open />`,
    todos: () => html`<${Todos} lines=${agent.todos} />`,
    spec: () => html`<${Details} agent=${agent} url=${url} />`,
  };
  const end = agent.stopped ? Date.parse(agent.stopped) : live && now;
  const figures = {
    Model: agent.model,
    Turns: number(agent.turns),
    "Tool calls": number(agent.tool_calls),
    Time: end && duration(Math.max(0, end - Date.parse(agent.started))),
    Cost: costOf(agent),
  };

  return html`
    <div class="sheet-head">
      <div class="title">
        <h2 class="cut">${agent.name}</h2>
        <${StatusBadge} display=${agent.display} />
        ${live && html`<button class="danger" data-guarded onClick=${() => stop.run()}><${Icon} name="square" />Stop</button>`}
      </div>
      ${agent.description && html`<p class="quiet">${agent.description}</p>`}
      <${Facts} class="figures" of=${agent.flow ? { Ended: `${agent.flow.ended} of ${agent.flow.all}`, Time: figures.Time } : figures} />
      <${Problem} title="Could not stop" error=${stop.error} />
    </div>
    <${Choice} class="tabs" label="About ${agent.name}" options=${tabs} value=${tab} onChange=${setTab} />
    ${
      tab === "conversation"
        ? html`<${Transcript} agent=${agent.name} />`
        : html`<div class="page" tabindex="0"><div class="column stack">${panels[tab]()}</div></div>`
    }
    <div class="dock column">
      <${Queue} cards=${approvals.value.filter((card) => card.session === session.id && card.path.includes(agent.name))} />
      ${!agent.flow && html`<${MessageBox} name=${agent.name} url=${url} live=${live} />`}
    </div>`;
}

// MessageBox stays after its agent has ended, for as long as it has text.
function MessageBox({ name, url, live }) {
  const [text, setText] = useDraft(url);
  if (!live && !text) return null;

  function moveToLead() {
    const { id } = tree.value.session;
    appendDraft(id, text);
    setText("");
    go({ session: id });
  }

  return html`
    ${
      !live &&
      html`
      <p class="hint warn leftover" role="status">
        ${name} has ended, and takes no more messages. <button onClick=${moveToLead}>Move your text to the lead’s message box</button>
      </p>`
    }
    <${Composer} key="box" draftKey=${url} label="Message ${name}" onSend=${(typed) => post(`${url}/message`, { text: typed })} />`;
}

function Todos({ lines }) {
  const draw = (span) => html`<span class=${span.tone}>${span.text}</span>`;
  return html`<ul class="todos">${lines.map((line) => html`<li>${line.map(draw)}</li>`)}</ul>`;
}

function tokensOf(agent) {
  if (lacksUsage(agent)) return "Not reported";
  const [input, cached, output] = [agent.input_tokens, agent.cache_read_tokens, agent.output_tokens].map(tokens);
  return `${input} in, ${cached} from cache, ${output} out`;
}

function Details({ agent, url }) {
  const { data, error } = useGet(url, agent.status);
  if (!data) return html`<${Problem} error=${error} />`;
  const { spec } = data;
  const facts = {
    Agent: spec.agent,
    Mode: spec.mode,
    Effort: spec.effort,
    Tools: spec.tools?.join(", "),
    Owns: spec.owns?.join(", "),
    "Turn limit": spec.max_turns,
    Budget: spec.max_cost && cost(spec.max_cost),
    Checkpoint: spec.checkpoint_ns && duration(spec.checkpoint_ns / 1e6),
    Remote: spec.remote,
    Runner: spec.runner?.join(" "),
    Worktree: agent.worktree?.dir,
    Tokens: !agent.flow && tokensOf(agent),
    Context: agent.context_tokens > 0 && `${tokens(agent.context_tokens)} tokens`,
    "Denied calls": agent.denied_calls || null,
  };
  const fold = (summary, text) => text && html`<${Fold} summary=${summary}><${Code} text=${text} /><//>`;
  return html`
    ${agent.notes?.map((note) => html`<${Callout} tone="warn" icon="info">${note}<//>`)}
    <${Facts} of=${facts} />
    <div>
      ${agent.verify && !agent.evidence && html`<${Verification} check=${agent.verify} badge=${agent.check_badge} />`}
      ${fold("Files changed", agent.files_changed.join("\n"))}
      ${fold("System prompt", data.system_prompt)}
    </div>
    ${agent.flow && html`<${Markdown} text=${data.response} />`}`;
}
