// Small components that every view uses.
import icons from "../lib/icons.js";
import { offline } from "./api.js";
import { number } from "./format.js";
import { approvals } from "./store.js";
import { h, html, useState } from "./view.js";

export function Icon({ name }) {
  return html`<svg class="icon icon-${name}" viewBox="0 0 24 24" aria-hidden="true">${icons[name].map(([tag, shape]) => h(tag, shape))}</svg>`;
}

export function IconButton({ icon, label, class: kind = "plain", ...rest }) {
  return html`<button type="button" class="square ${kind}" aria-label=${label} title=${label} ...${rest}><${Icon} name=${icon} /></button>`;
}

export const Chip = ({ icon, title, children }) =>
  html`<span class="chip" title=${title}>${icon && html`<${Icon} name=${icon} />`}${typeof children === "string" ? html`<${Cut} text=${children} />` : html`<span class="cut">${children}</span>`}</span>`;

// Cut is one line of text. If there is no room for all of it, a path loses its start, and other text its end.
export function Cut({ text = "", path = /^(\S+ )?[^\s:]*\/\S*$/.test(text), class: kind = "" }) {
  return path ? html`<span class="cut start-first ${kind}" title=${text}><bdi dir="ltr">${text}</bdi></span>` : html`<span class="cut ${kind}">${text}</span>`;
}

export const Count = ({ n, tone = "" }) => n > 0 && html`<span class="count ${tone}">${number(n)}</span>`;

export function Callout({ tone, icon = "triangle-exclamation-point", title, role, children }) {
  return html`
    <div class="callout ${tone}" role=${role}>
      <${Icon} name=${icon} />
      <div>${title && html`<strong>${title}</strong>`}${children}</div>
    </div>`;
}

export const Problem = ({ title, error }) => error && html`<${Callout} tone="bad" role="alert" title=${title}>${error}<//>`;

export const Offline = () =>
  html`<div role="status">${offline.value && html`<p class="offline"><${Icon} name="unplug" />Connection lost. Reconnecting…</p>`}</div>`;

export function Empty({ icon, title, children }) {
  return html`<div class="empty"><${Icon} name=${icon} /><strong>${title}</strong><p>${children}</p></div>`;
}

export function PageHeader({ title, children }) {
  return html`
    <header class="page-header">
      <${IconButton} class="plain menu ${approvals.value.length ? "calling" : ""}" icon="menu" label="Menu" popovertarget="sidebar" />
      <h1 class="cut" title=${title}>${title}</h1>
      ${children}
    </header>`;
}

// Facts lists the entries of an object that have a value.
export function Facts({ of, class: kind = "facts" }) {
  const facts = Object.entries(of).filter(([, value]) => value || value === 0);
  return html`<dl class=${kind}>${facts.map(([name, value]) => html`<div key=${name}><dt>${name}</dt><dd>${value}</dd></div>`)}</dl>`;
}

// Choice is a row of buttons, of which one is pressed. options maps values to labels.
export function Choice({ label, options, value, onChange, class: kind = "segments" }) {
  return html`
    <div class=${kind} role="group" aria-label=${label}>
      ${Object.entries(options).map(
        ([key, text]) => html`
        <button type="button" key=${key} aria-pressed=${key === value} onClick=${() => onChange(key)}>${text}</button>`,
      )}
    </div>`;
}

// Fold draws its children only while it is open.
export function Fold({ summary, open: atFirst = false, class: kind = "", children }) {
  const [open, setOpen] = useState(atFirst);
  return html`
    <details class="fold ${kind}" open=${open} onToggle=${(event) => setOpen(event.currentTarget.open)}>
      <summary><${Icon} name="chevron-right" />${summary}</summary>
      ${open && html`<div class="fold-body">${children}</div>`}
    </details>`;
}

// Paged draws the first size items by calling its child, which is a function. A button shows more.
export function Paged({ items, size, more = size, children: draw }) {
  const [shown, setShown] = useState(size);
  const left = items.length - shown;
  return html`
    ${items.slice(0, shown).map(draw)}
    ${
      left > 0 &&
      html`
      <button type="button" class="more" onClick=${() => setShown(shown + more)}>
        Show ${number(Math.min(left, more))} more${left > more && ` of ${number(left)}`}
      </button>`
    }`;
}
