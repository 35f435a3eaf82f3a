// The message box, with completion for slash commands and files.
import { arrivals, Output, useChoices, useFileChoices } from "./commands.js";
import { useAction, useDraft } from "./hooks.js";
import { IconButton, Problem } from "./parts.js";
import { html, useId, useLayoutEffect, useRef, useState } from "./view.js";

// Composer saves its text under draftKey, so the text survives a reload. With a scope (see useChoices),
// it completes slash commands and files, and shows the reply that onSend returns.
export function Composer({ draftKey, label, placeholder, scope, onSend, focused, children }) {
  const id = useId();
  const input = useRef(null);
  const [text, setText] = useDraft(draftKey);
  const [picked, setPicked] = useState(0); // -1 once the picker is dismissed
  const [reply, setReply] = useState(arrivals.get(draftKey));
  const matches = [...useChoices(text, scope), ...useFileChoices(text, scope)];
  const choices = picked < 0 ? [] : matches;

  function type(value) {
    setText(value);
    setPicked(0);
  }

  const send = useAction(async () => {
    const box = input.current;
    setReply();
    setReply(await onSend(text.trim()));
    type(box.value.startsWith(text) ? box.value.slice(text.length) : box.value); // more may have been typed since
  });

  function submit(event) {
    event.preventDefault();
    if (!text.trim()) return;
    setPicked(-1); // the picker would cover an error
    send.run();
  }

  function onKeyDown(event) {
    if (event.isComposing || event.shiftKey) return;
    const complete = choices.length === 0 || choices[picked]?.line === text;
    if (event.key === "Enter" && complete) return submit(event);
    if (choices.length === 0) return;
    const step = { ArrowDown: 1, ArrowUp: choices.length - 1 }[event.key];
    if (step) setPicked((picked + step) % choices.length);
    else if (event.key === "Enter" || event.key === "Tab") choose(event, choices[picked] ?? choices[0]);
    else if (event.key === "Escape") setPicked(-1);
    else return;
    event.preventDefault();
  }

  function choose(event, choice) {
    event.preventDefault(); // the box keeps the focus
    type(choice.line);
  }

  useLayoutEffect(() => void arrivals.delete(draftKey), []);
  useLayoutEffect(() => void (focused && matchMedia("(pointer: fine)").matches && input.current.focus()), []);
  useLayoutEffect(() => void document.getElementById(`${id}-${picked}`)?.scrollIntoView({ block: "nearest" }), [picked]);

  const open = choices.length > 0;
  return html`
    <${Output} reply=${reply} onClose=${() => setReply()} />
    <${Problem} title=${scope && !send.unsent ? "Could not start" : "Not sent"} error=${send.error} />
    <form class="composer" onSubmit=${submit}>
      ${
        open &&
        html`
        <div class="picker" id=${id} role="listbox" aria-label="Completions" tabindex="0">
          ${choices.map(
            (choice, i) => html`
            <div key=${choice.line} id="${id}-${i}" role="option" aria-selected=${i === picked} onMouseDown=${(event) => choose(event, choice)}>
              <b class="cut">${choice.name}</b><span class="cut quiet">${choice.about}</span>
            </div>`,
          )}
        </div>`
      }
      <textarea ref=${input} name="message" rows=${text.split("\n", 8).length} aria-label=${label} placeholder=${placeholder ?? label} value=${text}
        aria-autocomplete=${scope && "list"} aria-controls=${open ? id : null}
        aria-activedescendant=${open ? `${id}-${picked}` : null}
        onInput=${(event) => type(event.currentTarget.value)} onKeyDown=${onKeyDown} />
      <div class="options">${children}</div>
      <${IconButton} type="submit" class="primary" icon="arrow-up" label="Send" disabled=${!text.trim() || send.busy} />
    </form>`;
}
