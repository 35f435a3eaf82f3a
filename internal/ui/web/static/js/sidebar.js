// The sidebar, with links to every page and conversation. On a narrow screen it is a drawer.
import { signOut } from "./api.js";
import { costOf, knownCost, number, when } from "./format.js";
import { useHeldOrder } from "./order.js";
import { liveCount } from "./overview.js";
import { Count, Icon, IconButton } from "./parts.js";
import { link, route } from "./route.js";
import { StatusIcon } from "./status.js";
import { approvals, sessions } from "./store.js";
import { switchTheme } from "./theme.js";
import { html } from "./view.js";

export function Sidebar({ page }) {
  const { sessions: latest = [], more } = sessions.value ?? {};
  const [all, holding] = useHeldOrder(latest, (session) => session.id);
  const current = (is) => (is ? "page" : null);
  const closeDrawer = ({ target, currentTarget }) => target.closest("a") && currentTarget.togglePopover(false);
  return html`
    <nav id="sidebar" popover="auto" aria-label="Main" onClick=${closeDrawer}>
      <div class="brand">
        <img src="icon.svg" alt="" /><b>cadre</b>
        <${IconButton} icon="sun-moon" label="Switch between light and dark" onClick=${switchTheme} />
        <${IconButton} icon="log-out" label="Sign out" onClick=${signOut} />
      </div>
      <a href=${link({ page: "new" })} aria-current=${current(page === "new")}>
        <${Icon} name="plus" /><span class="cut">New conversation</span>
      </a>
      <a href=${link({ page: "overview" })} aria-current=${current(page === "overview")}>
        <${Icon} name="activity" /><span class="cut">Overview</span>
        ${
          approvals.value.length > 0
            ? html`<span class="count warn">${number(approvals.value.length)} for you</span>`
            : html`<${Count} n=${liveCount()} />`
        }
      </a>
      <a href=${link({ page: "roster" })} aria-current=${current(page === "roster")}><${Icon} name="users" /><span class="cut">Roster</span></a>
      <h2>Conversations</h2>
      <div class="conversations" ...${holding}>
        ${sessions.value &&
        all.map(
          (session) => html`
          <a key=${session.id} href=${link({ session: session.id })}
            aria-current=${current(route.value.session === session.id)} title=${session.title}>
            <span class="agent-line">
              <${StatusIcon} display=${session.display} />
              <span class="cut title">${session.title || session.id}</span>
              <span class="cut doing tone-${session.display.tone}">${summary(session)}</span>
            </span>
          </a>`,
        )}
        ${sessions.value && all.length === 0 && html`<p class="hint">None yet</p>`}
        ${more > 0 && html`<p class="hint"><code>cadre sessions</code> lists ${number(more)} older.</p>`}
      </div>
    </nav>`;
}

const summary = (session) =>
  [progress(session), (session.cost_usd !== null || knownCost(session) > 0) && costOf(session), session.branch].filter(Boolean).join(" · ");

function progress(session) {
  if (session.asking) return `${number(session.asking)} for you`;
  if (session.live) return `${number(session.live)} at work`;
  return session.updated ? when(session.updated) : session.display.label; // an unreadable session has no time
}
