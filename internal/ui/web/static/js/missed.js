// What the user wrote or chose on a card that went away before the answer could count.
import { signal } from "../lib/signals.js";
import { Code } from "./code.js";
import { readDraft, setDraft } from "./hooks.js";
import { Callout, IconButton } from "./parts.js";
import { approvals, sessions } from "./store.js";
import { html } from "./view.js";

const missed = signal([]);

// answering has the ids of the cards whose answer is on its way.
export const answering = new Set();

// reportMissed shows a notice, with the text that was typed on the card, until the user dismisses it.
export function reportMissed(card, title, reason) {
  missed.value = [...missed.peek().filter(({ id }) => id !== card.id), { id: card.id, title, reason, text: readDraft(card.id) }];
  setDraft(card.id, "");
}

let before = [];
approvals.subscribe((cards) => {
  const gone = before.filter((old) => !cards.some((card) => card.id === old.id));
  before = cards;
  if (!sessions.peek()) return void (missed.value = []); // the user has signed out
  for (const card of gone.filter(({ id }) => !answering.has(id) && readDraft(id))) {
    reportMissed(card, `${card.agent} no longer waits for an answer`, "What you typed was not sent.");
  }
});

export function MissedAnswers() {
  return missed.value.map(
    (notice) => html`
    <div class="missed" key=${notice.id}>
      <${Callout} tone="warn" role="alert" title=${notice.title}>${notice.reason}${notice.text && html`<${Code} text=${notice.text} />`}<//>
      <${IconButton} icon="x" label="Dismiss" onClick=${() => (missed.value = missed.value.filter((other) => other !== notice))} />
    </div>`,
  );
}
