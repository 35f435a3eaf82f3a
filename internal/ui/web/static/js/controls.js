// The controls beside a message box: the mode, and the card for a plan or for a limit that was reached.
import { submit } from "./commands.js";
import { useAction, useGet } from "./hooks.js";
import { Markdown } from "./markdown.js";
import { Icon, Problem } from "./parts.js";
import { html, useLayoutEffect, useState } from "./view.js";
import { Select } from "./workspace.js";

const modeKey = "Alt+M";

// useControls returns the mode, the modes to offer and the offer, and reads them again when version changes.
// scope is {session} or {branch}, or is missing while that is not known.
export const useControls = (scope, version) => useGet(scope && `v1/controls?${new URLSearchParams(scope)}`, version).data ?? {};

// useSessionControls is useControls for a session. Call its refresh after a command.
export function useSessionControls(session) {
  const [commands, setCommands] = useState(0);
  const controls = useControls({ session: session.id }, `${commands} ${session.busy || session.updated}`);
  return { ...controls, refresh: () => setCommands((n) => n + 1) };
}

// ModeChip shows and changes the mode. The mode key steps to the next one from anywhere on the page.
export function ModeChip({ mode, modes, disabled, onChange }) {
  useLayoutEffect(() => {
    function onKeyDown(event) {
      if (event.code !== "KeyM" || !event.altKey || event.ctrlKey || event.metaKey || event.repeat || !modes) return;
      event.preventDefault();
      if (!disabled) onChange(modes[(modes.indexOf(mode) + 1) % modes.length]);
    }
    addEventListener("keydown", onKeyDown);
    return () => removeEventListener("keydown", onKeyDown);
  });
  if (!modes) return null;
  const title = disabled ? "The mode can be changed once the job has ended" : `Mode (${modeKey} switches to the next)`;
  return html`
    <${Select} icon="hand" label="Mode" title=${title} keys=${modeKey} disabled=${disabled}
      value=${mode} options=${[...new Set([...modes, mode])]} onChange=${onChange} />`;
}

// Offer shows the next steps. It leaves the plan out if the chat, whose last entry that is, is right above it.
export function Offer({ offer, session, belowChat, onDone }) {
  const choose = useAction((line) => submit(line, { session }).then(onDone));
  const actions = offer.actions ?? [];
  return html`
    <article class="card ask offer" aria-label=${offer.title}>
      <header><${Icon} name=${offer.plan ? "hand" : "gauge"} /><p>${offer.title}</p></header>
      <div class="subject" tabindex="0">${offer.plan && !belowChat ? html`<${Markdown} text=${offer.plan} />` : html`<p>${offer.text}</p>`}</div>
      <${Problem} error=${choose.error} />
      ${
        actions.length > 0 &&
        html`
        <div class="actions">
          ${actions.map(({ value, label }, i) => html`<button class=${i === 0 ? "primary" : null} data-guarded onClick=${() => choose.run(value)}>${label}</button>`)}
        </div>`
      }
      <p class="hint">${offer.hint}</p>
    </article>`;
}
