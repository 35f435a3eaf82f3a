// The choice among the server's workspaces.
import { useDraft, useGet } from "./hooks.js";
import { Chip, Icon } from "./parts.js";
import { html } from "./view.js";

// useWorkspace returns the chosen workspace, once the list has loaded, and the chip that changes it.
// The choice is saved under key. If the server no longer has that workspace, it stays chosen with an
// error, so that a job never runs in another one by surprise.
export function useWorkspace(key, onChange) {
  const { data, error } = useGet("v1/workspaces");
  const [chosen, setChosen] = useDraft(key);
  const all = [...(data?.workspaces ?? [])];
  if (data && chosen && !all.some(({ name }) => name === chosen)) {
    all.push({ name: chosen, teams: [], error: `This server no longer has the workspace ${chosen}. Choose another.` });
  }
  const workspace = all.find(({ name }) => name === chosen) ?? all[0];

  function choose(name) {
    setChosen(name);
    onChange?.();
  }

  const chip =
    all.length > 1
      ? html`<${Select} icon="folder" label="Workspace" value=${workspace.name} options=${all.map(({ name }) => name)} onChange=${choose} />`
      : workspace && html`<${Chip} icon="folder" title=${workspace.dir}>${workspace.name}<//>`;
  return { workspace, chip, error };
}

// Select is a chip with a menu. With none, the menu starts with that label for no choice.
export function Select({ icon, label, title = label, keys, disabled, none, options, value, onChange }) {
  return html`
    <label class="chip" title=${title}>
      <${Icon} name=${icon} />
      <select name=${label} aria-label=${label} aria-keyshortcuts=${keys} disabled=${disabled} value=${value}
        onChange=${(event) => onChange(event.currentTarget.value)}>
        ${none && html`<option value="">${none}</option>`}
        ${options.map((option) => html`<option key=${option} value=${option}>${option}</option>`)}
      </select>
    </label>`;
}
