// The page for someone who has come without a sign-in link.
import { refused, signIn } from "./api.js";
import { Problem } from "./parts.js";
import { html } from "./view.js";

const refusal = "The server did not accept the token. It makes a new one at each start, unless CADRE_TOKEN is set.";

export function SignIn() {
  function submit(event) {
    event.preventDefault();
    const typed = event.currentTarget.elements.token.value.trim();
    signIn(typed.match(/#token=([^&]+)/)?.[1] ?? typed);
  }
  return html`
    <main class="sign-in">
      <form class="stack" onSubmit=${submit}>
        <img src="icon.svg" alt="" />
        <h1>Sign in to cadre</h1>
        <p class="quiet">Open the link that <code>cadre serve</code> printed, or paste the link or your <code>CADRE_TOKEN</code> here.</p>
        <${Problem} error=${refused.value && refusal} />
        <input type="password" name="token" aria-label="Token" placeholder="Token" autocomplete="off"
          required pattern="[ -~]+" title="Letters, digits and punctuation" />
        <button class="primary">Sign in</button>
      </form>
    </main>`;
}
