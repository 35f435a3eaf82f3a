// Slash commands. The server parses and runs them, so this file knows none by name.
import { post, sessionPath } from "./api.js";
import { Attempts } from "./attempts.js";
import { Diff } from "./diff.js";
import { setDraft, useAction, useGet } from "./hooks.js";
import { Callout, Icon, IconButton, Paged, Problem } from "./parts.js";
import { Review } from "./review.js";
import { go } from "./route.js";
import { tree } from "./store.js";
import { html, useState } from "./view.js";

// arrivals has, by the draft's key, the reply that a message box is to show when its page opens.
export const arrivals = new Map();

// submit sends a line to the server, with the session or with the settings for a new one.
// It goes to the page that the reply asks for, and returns the reply.
export async function submit(text, target) {
  const reply = await post("v1/input", { text, ...target });
  const tree = target.session ? { session: target.session, view: "agents" } : { page: "overview" };
  const place = { tree, working: { page: "overview" }, new_session: { page: "new" }, session: { session: reply.session } }[reply.open];
  if (reply.draft) {
    const box = reply.session ?? "new";
    setDraft(box, reply.draft);
    arrivals.set(box, reply);
  }
  if (place) go(place);
  if (!reply.clipboard) return reply;
  if (!navigator.clipboard) throw new Error("The browser allows copying only on a page that is served over HTTPS or from localhost.");
  await navigator.clipboard.writeText(reply.clipboard);
  return { confirmation: "Copied to the clipboard" };
}

// useChoices returns the ways to complete text, the best first, while it ends in a command's name or first argument.
// Each has the whole completed line. scope is {session} or {branch}, or is missing if the box takes no commands.
export function useChoices(text, scope) {
  const [matched, start = "", command = "", word] = text.match(/^(\/(\S+) +)(\S*)$/) ?? text.match(/^()()(\/\S*)$/) ?? [];
  const { data } = useGet(scope && matched && `v1/choices?${new URLSearchParams({ ...scope, command })}`);
  if (!data) return [];
  const bare = (name) => name.toLowerCase().replace(/^\//, "");
  const typed = bare(word);
  const rank = ({ name }) => (bare(name) === typed) + bare(name).startsWith(typed);
  return data.choices
    .map(({ value, label, about, final }) => ({ name: label ?? value, about, line: `${start}${value}${final ? "" : " "}` }))
    .filter(({ name }) => bare(name).includes(typed))
    .sort((a, b) => rank(b) - rank(a));
}

const maxFileChoices = 50;

// useFileChoices is like useChoices, for text that ends in @ and a part of a path.
export function useFileChoices(text, scope) {
  const [, word] = text.match(/(?:^|\s)@(\S*)$/) ?? [];
  const { data } = useGet(scope && word !== undefined && `v1/files?${new URLSearchParams(scope)}`);
  if (!data) return [];
  const typed = word.toLowerCase();
  const start = text.slice(0, -word.length - 1);
  const rank = ({ label }) => (label === word ? 2 : Number(`/${label}`.toLowerCase().includes(`/${typed}`)));
  return data.choices
    .filter(({ label }) => label.toLowerCase().includes(typed))
    .sort((a, b) => rank(b) - rank(a))
    .slice(0, maxFileChoices)
    .map(({ value, label }) => ({ name: label, line: label === word ? text : `${start}${value} ` }));
}

const lineIcons = { good: "circle-check", quiet: "info" };

const Line = ({ text, tone }) => (tone ? html`<${Callout} tone=${tone} icon=${lineIcons[tone]}>${withPullRequestLink(text)}<//>` : html`<p>${text}</p>`);

// withCommands sets the slash commands that text quotes as code.
const withCommands = (text) => text.split(/`(\/[a-z][^`\n]*)`/).map((part, i) => (i % 2 ? html`<code>${part}</code>` : part));

// withLinks makes links of the addresses of forwarded ports in text.
const withLinks = (text) =>
  text.split(/(http:\/\/localhost:\d+)/).map((part, i) => (i % 2 ? html`<a href=${part} target="_blank" rel="noreferrer">${part}</a>` : part));

// withPullRequestLink makes a link of the address at the end of a line that announces a pull request.
function withPullRequestLink(text) {
  const [, words, url] = text.match(/^([\w ]+ pull request )(https?:\/\/\S+)$/) ?? [];
  return url ? html`${words}<a href=${url} target="_blank" rel="noreferrer">${url}</a>` : withCommands(text);
}

const showEnd = (element) => element?.scrollTo(0, element.scrollHeight);

function Table({ head, rows, numeric }) {
  return html`
    <table class=${numeric ? "numeric" : null}>
      ${head && html`<thead><tr>${head.map((cell) => html`<th>${cell}</th>`)}</tr></thead>`}
      <tbody>${rows.map(([first, ...rest]) => html`<tr><th scope="row">${first}</th>${rest.map((cell) => html`<td>${withLinks(cell)}</td>`)}</tr>`)}</tbody>
    </table>`;
}

const Item = ({ name, facts = [], description }) => html`<p><b>${name}</b> <span class="quiet">${facts.join(" · ")}</span><br />${description}</p>`;

// Output shows the reply to a command until the user closes it or sends another line.
// If the reply asks a question, the reply to the answer takes its place.
export function Output({ reply, onClose }) {
  const [answered, setAnswered] = useState();
  const shown = answered && answered.question === reply ? answered.reply : reply;
  const { confirmation, title, table, lines = [], items = [], diff, agent, attempts, log, confirm } = shown ?? {};
  if (!confirmation && !title && !table && lines.length === 0) return null;
  return html`
    <section class="card output" role="status" aria-label="Result of the command">
      <div class="subject" tabindex="0">
        ${title && html`<h2>${title}</h2>`}
        ${confirmation && html`<p>${confirmation}</p>`}
        ${table && html`<${Table} ...${table} />`}
        ${log && html`<pre class="log" tabindex="0" ref=${showEnd}>${log}</pre>`}
        ${lines.map((line) => html`<${Line} ...${line} />`)}
        <${Paged} items=${items} size=${50}>${(item) => html`<${Item} ...${item} />`}<//>
        ${agent ? html`<${Review} key=${agent} name=${agent} />` : diff && html`<${Diff} text=${diff} />`}
        ${attempts && html`<${Attempts} name=${attempts.flow} />`}
      </div>
      <${IconButton} icon="x" label="Close the result" onClick=${onClose} />
      ${confirm && html`<${Confirm} ...${confirm} onReply=${(next) => setAnswered({ question: reply, reply: next })} onClose=${onClose} />`}
    </section>`;
}

// runCommand runs a command in the open session.
export const runCommand = (name, args) => post(`${sessionPath(tree.value.session.id)}/commands/${name}`, { args });

function Confirm({ question, label, command, args, onReply, onClose }) {
  const yes = useAction(async () => onReply(await runCommand(command, args)));
  return html`
    <footer>
      <${Problem} error=${yes.error} />
      <p>${question}</p>
      <div class="actions">
        <button class="primary" data-guarded aria-disabled=${yes.busy} onClick=${() => yes.run()}>
          ${yes.busy && html`<${Icon} name="loader-circle" />`}${label}
        </button>
        <button disabled=${yes.busy} onClick=${onClose}>Cancel</button>
      </div>
    </footer>`;
}
