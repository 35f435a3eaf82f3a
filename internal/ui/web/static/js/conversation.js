// The open session: its chat, tree, timeline and branches.
import { post, sessionPath } from "./api.js";
import { Queue } from "./cards.js";
import { submit } from "./commands.js";
import { Composer } from "./composer.js";
import { ModeChip, Offer, useSessionControls } from "./controls.js";
import { Changes, mergeable, useBranchCheck } from "./evidence.js";
import { costOf, count, number } from "./format.js";
import { useAction } from "./hooks.js";
import { Callout, Chip, Count, Empty, Icon, PageHeader, Problem } from "./parts.js";
import { link, route } from "./route.js";
import { Sheet } from "./sheet.js";
import { StatusBadge } from "./status.js";
import { approvals, tree } from "./store.js";
import { Timeline } from "./timeline.js";
import { Transcript } from "./transcript.js";
import { failureCount, Tree } from "./tree.js";
import { html } from "./view.js";
import { sessionError } from "./watch.js";

export function Conversation() {
  if (sessionError.value) {
    return html`
      <${PageHeader} title="Conversation" />
      <${Empty} icon="triangle-exclamation-point" title="This conversation cannot be opened">${sessionError.value}<//>`;
  }
  if (!tree.value) return html`<${PageHeader} title="Loading…" />`;
  return html`<${Workbench} />`;
}

function Workbench() {
  const { session, agents } = tree.value;
  useBranchCheck();
  const controls = useSessionControls(session);
  const send = (text) => submit(text, { session: session.id }).finally(controls.refresh);
  const setMode = useAction((mode) => send(`/mode ${mode}`));
  const offer = !session.busy && controls.offer;
  const panels = { chat: Chat, agents: null, timeline: Timeline, changes: Changes };
  const view = Object.hasOwn(panels, route.value.view) ? route.value.view : "chat";
  const Panel = panels[view] ?? Chat;
  const tally = session.live > 0 ? `${number(session.live)} of ${number(agents.size)} at work` : count(agents.size, "agent");
  const failures = failureCount();
  const tab = (name, label, n, tone) => html`
    <a class="tab-${name}" href=${link({ session: session.id, view: name !== "chat" && name })} aria-current=${view === name ? "page" : null}>
      ${label}<${Count} n=${n} tone=${tone} />
    </a>`;
  return html`
    <${Header} session=${session} raisable=${offer?.actions && !offer.plan} worktree=${agents.get("lead")?.worktree} />
    <div class="workbench view-${view}">
      <nav class="tabs" aria-label="Views">
        ${tab("chat", "Chat")}
        ${failures > 0 ? tab("agents", "Agents", failures, "bad") : tab("agents", "Agents", agents.size)}
        ${tab("timeline", "Timeline")}
        ${tab("changes", "Changes", [...agents.values()].filter(mergeable).length, "accent")}
      </nav>
      <div class="panel"><${Panel} /></div>
      <div class="dock column">
        <${Queue} cards=${approvals.value.filter((card) => card.session === session.id)} />
        ${offer && html`<${Offer} key=${offer.text} offer=${offer} session=${session.id} belowChat=${Panel === Chat} onDone=${controls.refresh} />`}
        <${Problem} title="The mode was not changed" error=${setMode.error} />
        ${
          Panel === Chat &&
          html`
          <${Composer} focused=${!route.value.agent} draftKey=${session.id} scope=${{ session: session.id }} label="Message the lead"
            placeholder="Message the lead, or type /, @ or !" onSend=${send}>
            <${ModeChip} mode=${controls.mode} modes=${controls.modes} disabled=${session.busy} onChange=${setMode.run} />
          <//>`
        }
      </div>
      <section class="agents" aria-label="Agent tree">
        <header><h2>Agents</h2><span class="quiet">${tally}</span></header>
        ${agents.size > 0 && html`<${Tree} />`}
      </section>
    </div>
    <${Sheet} name=${route.value.agent} />`;
}

function Header({ session, raisable, worktree }) {
  const command = useAction((verb) => post(`${sessionPath(session.id)}/${verb}`));
  const elsewhere = !session.busy && session.display.live;
  const unfinished = !session.busy && !elsewhere && session.status !== "completed";
  return html`
    <${PageHeader} title=${session.title}>
      <div class="meta">
        <${StatusBadge} display=${session.display} />
        <${Chip} icon="folder" title=${session.dir}>${session.branch}<//>
        ${worktree && html`<${Chip} icon="git-branch" title=${worktree.dir}>${worktree.branch}<//>`}
        <span class="figure" title="Cost of the whole conversation">${costOf(session)}</span>
      </div>
      ${session.busy && html`<button class="danger" data-guarded onClick=${() => command.run("stop")}><${Icon} name="square" />Stop all</button>`}
      ${unfinished && !raisable && html`<button data-guarded onClick=${() => command.run("resume")}><${Icon} name="play" />Resume</button>`}
    <//>
    <${Problem} error=${command.error} />
    ${
      elsewhere &&
      html`
      <${Callout} tone="quiet" icon="info">Another cadre process runs this conversation. You can follow it here, but not steer it.<//>`
    }`;
}

const Chat = () => html`<${Transcript} agent="lead" />`;
