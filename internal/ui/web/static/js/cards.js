// Approvals and questions. A card never takes the focus, so keys that are being typed cannot answer it.
import { path, post } from "./api.js";
import { Code, reveal } from "./code.js";
import { Patch } from "./diff.js";
import { number } from "./format.js";
import { setDraft, useAction, useDraft } from "./hooks.js";
import { Markdown } from "./markdown.js";
import { answering, MissedAnswers, reportMissed } from "./missed.js";
import { Chip, Icon, Problem } from "./parts.js";
import { link, route } from "./route.js";
import { approvals, sessions } from "./store.js";
import { html, useLayoutEffect, useRef, useState } from "./view.js";

export function Path({ session, names }) {
  const to = (agent) => link({ session, view: route.value.view, agent });
  return html`<span class="path">${names.map((name, i) => html`${i > 0 && " › "}<a href=${to(name)}>${name}</a>`)}</span>`;
}

// Place names the workspace and the worktree in which a card's agent works.
function Place({ card }) {
  const session = sessions.value?.sessions.find(({ id }) => id === card.session);
  return html`
    <div class="meta">
      ${session && html`<${Chip} icon="folder" title="Workspace: ${session.dir}">${session.branch}<//>`}
      ${card.worktree && html`<${Chip} icon="git-branch" title="In the worktree of ${card.worktree}">${card.worktree}<//>`}
    </div>`;
}

const firstLine = (text) => reveal(text.split("\n", 1)[0].slice(0, 200));

// sendAnswer reports a failure outside the card if the card has gone, or is about to.
async function sendAnswer(card, body) {
  answering.add(card.id);
  try {
    await post(path`v1/approvals/${card.id}`, body);
    setDraft(card.id, "");
  } catch (error) {
    if (![404, 409].includes(error.status) && approvals.value.some(({ id }) => id === card.id)) throw error;
    const choice = card.takes_text ? "answer" : body.yes ? "“Allow”" : "“Deny”";
    const about = [card.text, card.detail].filter(Boolean).map(firstLine).join(": ");
    reportMissed(card, `Your ${choice} did not count`, `${error.message.replace(/^./, (c) => c.toUpperCase())}\nIt was for ${card.agent}: ${about}`);
  } finally {
    answering.delete(card.id);
  }
}

export function Card({ card, children: aside }) {
  const [text, setText] = useDraft(card.id);
  const answer = useAction((body) => sendAnswer(card, body));
  const subject = useRef(null);
  const [overflows, setOverflows] = useState(false);
  useLayoutEffect(() => {
    const box = subject.current;
    const measure = () => setOverflows(box.scrollHeight > box.clientHeight);
    const observer = new ResizeObserver(measure);
    observer.observe(box);
    measure();
    return () => observer.disconnect();
  }, []);
  const question = card.takes_text;

  const answerWith = (body) => () => answer.run(body);

  function submit(event) {
    event.preventDefault();
    answer.run({ text: text.trim() });
  }

  const label = question ? "Your answer" : "Reason to deny (optional)";
  const textInput = html`
    <input name="text" aria-label=${label} placeholder=${label} autocomplete="off"
      value=${text} onInput=${(event) => setText(event.currentTarget.value)} />`;
  return html`
    <article class="card ask" aria-label="${card.agent} ${card.heading}">
      <header>
        <${Icon} name="hand" />
        <div class="who-asks">
          <p><${Path} session=${card.session} names=${card.path} /> ${card.heading}</p>
          <${Place} card=${card} />
        </div>
        ${aside}
      </header>
      <div class="subject" ref=${subject} tabindex="0">
        ${question ? html`<${Markdown} text=${card.text} />` : html`<p>${reveal(card.text)}</p>`}
        ${card.detail && html`<${card.detail_is_diff ? Patch : Code} text=${card.detail} />`}
        ${
          card.options &&
          html`
          <div class="actions">${card.options.map((option) => html`<button onClick=${answerWith({ text: option })}>${option}</button>`)}</div>`
        }
      </div>
      ${overflows && html`<p class="hint warn">There is more: scroll to read all of it.</p>`}
      <${Problem} title="Not sent" error=${answer.error} />
      ${card.rules && html`<p class="hint">Allowing for this session gives every agent <code>${reveal(card.rules.join(", "))}</code></p>`}
      <form class="actions" onSubmit=${submit}>
        ${
          question
            ? html`${textInput}<button class="primary" disabled=${!text.trim()}>Answer</button>`
            : html`
            <button type="button" class="primary" onClick=${answerWith({ yes: true })}>${card.rules ? "Allow once" : "Allow"}</button>
            ${card.rules && html`<button type="button" onClick=${answerWith({ yes: true, always: true })}>Allow for this session</button>`}
            <span class="refusal">${card.takes_reason && textInput}<button>Deny</button></span>`
        }
      </form>
    </article>`;
}

// Queue shows the oldest of cards, and how many wait behind it.
export function Queue({ cards: [card, ...rest] }) {
  return html`
    <div class="queue" aria-live="polite" tabindex="-1">
      <${MissedAnswers} />
      ${
        card &&
        html`
        <${Card} key=${card.id} card=${card}>
          ${rest.length > 0 && html`<a class="aside" href=${link({ page: "overview" })}>${number(rest.length)} more waiting</a>`}
        <//>`
      }
    </div>`;
}
