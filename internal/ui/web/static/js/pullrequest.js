// The button that opens a pull request with an agent's work. It runs the command /pr, which asks before it publishes.
import { Output, runCommand } from "./commands.js";
import { useAction } from "./hooks.js";
import { Icon, Problem } from "./parts.js";
import { html, useState } from "./view.js";

// usePullRequest returns the button, and the panel that shows its question and its result.
export function usePullRequest(agent) {
  const [reply, setReply] = useState();
  const plan = useAction(async () => {
    setReply();
    setReply(await runCommand("pr", agent.name));
  });
  const button = html`
    <button aria-disabled=${plan.busy} onClick=${() => plan.run()}>
      <${Icon} name=${plan.busy ? "loader-circle" : "arrow-up"} />${plan.busy ? "Checking…" : "Pull request"}
    </button>`;
  const panel = html`
    <${Problem} title="No pull request was opened" error=${plan.error} />
    <${Output} reply=${reply} onClose=${() => setReply()} />`;
  return { button, panel };
}

// The address is what gh or glab has printed, so only a web address becomes a link.
export function PullRequestLink({ url = "" }) {
  const number = url.match(/\d+$/)?.[0];
  return /^https?:\/\//.test(url) && html`<a href=${url} title=${url} target="_blank" rel="noreferrer">Pull request${number && ` #${number}`}</a>`;
}
