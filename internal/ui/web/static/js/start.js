// The page that starts a conversation.
import { submit } from "./commands.js";
import { Composer } from "./composer.js";
import { ModeChip, useControls } from "./controls.js";
import { useDraft } from "./hooks.js";
import { PageHeader, Problem } from "./parts.js";
import { html } from "./view.js";
import { Select, useWorkspace } from "./workspace.js";

export function Start() {
  // The choices are part of the draft, because they say where its job will run.
  const [team, setTeam] = useDraft("new.team");
  const [ticked, setTicked] = useDraft("new.worktree");
  const { workspace, chip, error } = useWorkspace("new.workspace", () => setTeam(""));
  const [mode, setMode] = useDraft("new.mode");
  const controls = useControls(workspace && { branch: workspace.name });
  const worktree = Boolean(ticked);
  // A team that no longer exists stays chosen, so that the server refuses the job instead of running it without a team.
  const teams = [...new Set([...(workspace?.teams ?? []), team])].filter(Boolean);

  async function start(text) {
    const reply = await submit(text, { branch: workspace.name, worktree, team, mode: mode || undefined });
    if (reply.session) {
      setTeam("");
      setTicked("");
      setMode("");
    }
    return reply;
  }

  return html`
    <${PageHeader} title="New conversation" />
    <div class="page">
      <div class="column stack start">
        <h2>What should the agents work on?</h2>
        <${Problem} title="Nothing can run here yet" error=${error ?? workspace?.error} />
        ${
          workspace &&
          html`
          <${Composer} focused draftKey="new" scope=${{ branch: workspace.name }} label="First message"
            placeholder="Describe the job, or type / for commands and agents, @ for files" onSend=${start}>
            ${chip}
            <${ModeChip} mode=${mode || controls.mode} modes=${controls.modes} onChange=${setMode} />
            ${
              teams.length > 0 &&
              html`
              <${Select} icon="users" label="Team" none="No team" options=${teams} value=${team} onChange=${setTeam} />`
            }
            <label class="chip" title="Work on a new branch, and leave your files as they are until you merge">
              <input type="checkbox" name="worktree" checked=${worktree} onChange=${() => setTicked(worktree ? "" : "yes")} />Own worktree
            </label>
          <//>
          ${
            workspace.model &&
            html`
            <p class="hint">Runs on <b>${workspace.model}</b> in <b>${mode || workspace.mode}</b> mode, in ${workspace.dir}</p>`
          }`
        }
      </div>
    </div>`;
}
