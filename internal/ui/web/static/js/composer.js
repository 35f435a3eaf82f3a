// The message box, with the /agent picker.
import { get, path } from "./api.js";
import { useAction, useDraft, useGet } from "./hooks.js";
import { IconButton, Problem } from "./parts.js";
import { html, useId, useLayoutEffect, useRef, useState } from "./view.js";

export const rosterPath = (workspace) => path`subagents?branch=${workspace}`;

// jobOf reads "/agent NAME PROMPT" or "/NAME PROMPT" as a flow. An unknown name is the prompt's first word.
export async function jobOf(text, workspace) {
  const [, command, rest, name, task] = text.match(/^\/(agent(?:\s+|$))?((\S*)\s*(.*))$/is) ?? [];
  if (rest === undefined || (!command && name.includes("/"))) return { text }; // such as a path
  const { agents, errors } = await get(rosterPath(workspace));
  const agent = agents.find((known) => known.name.toLowerCase() === name.toLowerCase());
  const broken = errors.find(({ file }) => file.toLowerCase().replaceAll("\\", "/").endsWith(`/${name.toLowerCase()}.md`));
  if (broken && !agent) throw new Error(`${broken.file}:${broken.line}: ${broken.message}`);
  if (!task && (agent || !command || !rest)) {
    throw new Error(agent ? `Add the task: /agent ${agent.name} TASK` : "Name an agent and its task: /agent NAME TASK");
  }
  return agent ? { flow: { kind: "run", steps: [{ agent: agent.name, task }] } } : { text: command ? rest : text };
}

// usePicker offers a workspace's agents while text is the start of "/agent NAME" or "/NAME".
function usePicker(text, workspace) {
  const typed = text.match(/^\/(?:agent\s+)?(\S*)$/i)?.[1].toLowerCase();
  const fits = (agent) => "/agent".startsWith(text.toLowerCase()) || agent.name.toLowerCase().includes(typed);
  const { data } = useGet(workspace && typed !== undefined && rosterPath(workspace));
  const rank = (agent) => 4 * agent.name.toLowerCase().startsWith(typed) + 2 * agent.exposed + (agent.kind !== "system");
  const matches = data?.agents.filter((agent) => !agent.callers && fits(agent)) ?? [];
  return matches.sort((a, b) => rank(b) - rank(a));
}

// What is typed is kept under draftKey, also over a reload. With a workspace, "/" opens the picker.
export function Composer({ draftKey, label, placeholder, workspace, onSend, focused, children }) {
  const id = useId();
  const input = useRef(null);
  const [text, setText] = useDraft(draftKey);
  const [picked, setPicked] = useState(0); // -1 once the picker is dismissed
  const matches = usePicker(text, workspace);
  const choices = picked < 0 ? [] : matches;

  function type(value) {
    setText(value);
    setPicked(0);
  }

  const send = useAction(async () => {
    const box = input.current;
    await onSend(text.trim());
    type(box.value.startsWith(text) ? box.value.slice(text.length) : box.value); // more may have been typed since
  });

  function submit(event) {
    event.preventDefault();
    if (text.trim()) send.run();
  }

  function onKeyDown(event) {
    if (event.isComposing || event.shiftKey) return;
    if (choices.length === 0) return event.key === "Enter" ? submit(event) : undefined;
    const step = { ArrowDown: 1, ArrowUp: choices.length - 1 }[event.key];
    if (step) setPicked((picked + step) % choices.length);
    else if (event.key === "Enter" || event.key === "Tab") choose(event, choices[picked]);
    else if (event.key === "Escape") setPicked(-1);
    else return;
    event.preventDefault();
  }

  function choose(event, agent) {
    event.preventDefault(); // the box keeps the focus
    type(`/agent ${agent.name} `);
  }

  useLayoutEffect(() => void (focused && matchMedia("(pointer: fine)").matches && input.current.focus()), []);
  useLayoutEffect(() => void document.getElementById(`${id}-${picked}`)?.scrollIntoView({ block: "nearest" }), [picked]);

  const open = choices.length > 0;
  return html`
    <${Problem} title=${workspace && !send.unsent ? "Could not start" : "Not sent"} error=${send.error} />
    <form class="composer" onSubmit=${submit}>
      ${
        open &&
        html`
        <div class="picker" id=${id} role="listbox" aria-label="Agents to run" tabindex="0">
          ${choices.map(
            (agent, i) => html`
            <div key=${agent.name} id="${id}-${i}" role="option" aria-selected=${i === picked} onMouseDown=${(event) => choose(event, agent)}>
              <b>${agent.name}</b><span class="cut quiet">${agent.description}</span>
            </div>`,
          )}
        </div>`
      }
      <textarea ref=${input} name="message" rows=${text.split("\n", 8).length} aria-label=${label} placeholder=${placeholder ?? label} value=${text}
        aria-autocomplete=${workspace && "list"} aria-controls=${open ? id : null}
        aria-activedescendant=${open ? `${id}-${picked}` : null}
        onInput=${(event) => type(event.currentTarget.value)} onKeyDown=${onKeyDown} />
      <div class="options">${children}</div>
      <${IconButton} type="submit" class="primary" icon="arrow-up" label="Send" disabled=${!text.trim() || send.busy} />
    </form>`;
}
