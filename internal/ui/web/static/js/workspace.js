// The choice among the server's workspaces.
import { signal } from "../lib/signals.js";
import { useGet } from "./hooks.js";
import { Chip, Icon } from "./parts.js";
import { html } from "./view.js";

const chosen = signal();

// useWorkspace returns the chosen one, once the list has come, and the chip that changes it.
export function useWorkspace() {
  const { data, error } = useGet("v1/workspaces");
  const all = data?.workspaces ?? [];
  const workspace = all.find(({ name }) => name === chosen.value) ?? all[0];
  const chip =
    all.length > 1
      ? html`<${Select} icon="folder" label="Workspace" value=${workspace.name}
          options=${all.map(({ name }) => name)} onChange=${(name) => (chosen.value = name)} />`
      : workspace && html`<${Chip} icon="folder" title=${workspace.dir}>${workspace.name}<//>`;
  return { workspace, chip, error };
}

// Select is a chip with a menu. With none, the menu starts with that label for no choice.
export function Select({ icon, label, none, options, value, onChange }) {
  return html`
    <label class="chip" title=${label}>
      <${Icon} name=${icon} />
      <select name=${label} aria-label=${label} value=${value} onChange=${(event) => onChange(event.currentTarget.value)}>
        ${none && html`<option value="">${none}</option>`}
        ${options.map((option) => html`<option key=${option} value=${option}>${option}</option>`)}
      </select>
    </label>`;
}
