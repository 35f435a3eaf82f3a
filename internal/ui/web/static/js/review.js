// An agent's diff as a code review: comment on lines, send the comments back, and see what has changed since.
import { agentPath, post, sessionPath } from "./api.js";
import { Comment, Editor, placeOf, useComments } from "./comments.js";
import { Files, filesOf, linesIn } from "./diff.js";
import { count } from "./format.js";
import { useAction, useDraft, useGet, visits } from "./hooks.js";
import { Markdown } from "./markdown.js";
import { Choice, Fold, Icon, Problem } from "./parts.js";
import { tree } from "./store.js";
import { html, useEffect, useMemo, useState } from "./view.js";

// commentOn returns an empty comment on the lines of a file between two indexes.
function commentOn(file, from, to = from) {
  const lines = linesIn(file).slice(Math.min(from, to), Math.max(from, to) + 1).filter((line) => line.sign);
  const last = lines.at(-1);
  return { file: file.name, line: last.after ?? last.before, code: lines.map((line) => line.sign + line.text), text: "" };
}

// moveInGutter lets the arrow keys go from line to line, so that each file needs only one stop for Tab.
function moveInGutter(event) {
  const step = { ArrowUp: -1, ArrowDown: 1 }[event.key];
  if (!step) return;
  event.preventDefault();
  const buttons = [...event.currentTarget.closest(".review").querySelectorAll(".gutter")];
  buttons[buttons.indexOf(event.currentTarget) + step]?.focus();
}

// If the branch has been removed, a review is drawn only for the sake of its unsent comments.
export function Review({ name, removed }) {
  const { session, agents } = tree.value;
  const url = agentPath(session.id, name);
  const agent = agents.get(name);
  const { data, error } = useGet(`${url}/review`, `${agent?.stopped} ${agent?.evidence?.commits} ${session.busy} ${visits.value}`);
  const drafts = useComments(url, data?.unsent);
  const [whole, setWhole] = useState(false);
  const text = (!whole && data?.since) || data?.diff || "";
  const files = useMemo(() => filesOf(text), [text]);
  if (removed && drafts.comments.length === 0) return null;
  if (!data) return error ? html`<${Problem} error=${error} />` : html`<p class="quiet">Reading the diff…</p>`;
  const versions = { since: "Since your comments", whole: "Whole diff" };
  return html`
    <div class="review">
      ${data.outcome && html`<${LastRound} ...${data} />`}
      ${data.since && html`<${Choice} label="Which changes" options=${versions} value=${whole ? "whole" : "since"} onChange=${(key) => setWhole(key === "whole")} />`}
      <${Problem} title="There is no diff" error=${!removed && data.problem} />
      <${CommentedFiles} files=${files} drafts=${drafts} />
      <${Send} agent=${data.agent} to=${data.to} draftKey="${url}/note" drafts=${drafts} onSent=${() => setWhole(false)} />
    </div>`;
}

function LastRound({ outcome, sent, answer }) {
  return html`
    <${Fold} class="round" open summary=${html`<span class="cut ${outcome.tone}" role="status">${outcome.text}</span>`}>
      <ul>${sent.map((line) => html`<li>${line}</li>`)}</ul>
      ${answer && html`<${Markdown} text=${answer} />`}
    <//>`;
}

function CommentedFiles({ files, drafts }) {
  // editing is {comment, original}. For a new comment it also has the index of the line that was chosen first, and its button.
  const [editing, setEditing] = useState();
  const remove = useAction((comment) => drafts.save({ ...comment, text: "" }));
  const byPlace = new Map([...drafts.comments, ...(editing ? [editing.comment] : [])].map((one) => [placeOf(one), one]));

  function start(file, line, event) {
    const extend = event.shiftKey && editing?.comment.file === file.name && editing.anchor !== undefined;
    const anchor = extend ? editing.anchor : line.index;
    const comment = commentOn(file, anchor, line.index);
    const stored = byPlace.get(placeOf(comment));
    if (!extend) return setEditing({ comment: stored ?? comment, original: stored?.text ?? "", anchor, button: event.currentTarget });
    const moves = placeOf(comment) !== placeOf(editing.comment);
    if (moves && stored) return; // that place has a comment of its own
    comment.text = editing.comment.text;
    setEditing({ ...editing, comment, movedFrom: moves && editing.comment });
  }
  // This waits until the editor in the old place has gone, because that one saves its text as it goes.
  const move = useAction(async ({ comment, movedFrom }) => {
    await drafts.save(comment);
    await drafts.save({ ...movedFrom, text: "" });
  });
  useEffect(() => void (editing?.movedFrom && move.run(editing)), [editing?.movedFrom]);
  function draw(comment, showPlace) {
    const key = placeOf(comment);
    if (comment !== editing?.comment) {
      const edit = () => setEditing({ comment, original: comment.text });
      return html`<${Comment} key=${key} comment=${comment} showPlace=${showPlace} onEdit=${edit} onDelete=${() => remove.run(comment)} />`;
    }
    const close = () => (editing.button?.focus(), setEditing());
    const onText = (text) => setEditing({ ...editing, comment: { ...comment, text } });
    return html`<${Editor} key=${key} ...${editing} drafts=${drafts} onText=${onText} onClose=${close} />`;
  }

  // shownAt has the comments of each file by the index of their last line. The others are not on a line of this diff.
  const shownAt = new Map(files.map((file) => [file.name, new Map()]));
  const elsewhere = [...byPlace.values()].filter((comment) => {
    const file = files.find((one) => one.name === comment.file);
    const isLast = (line) => line.sign && (line.after ?? line.before) === comment.line && line.sign + line.text === comment.code?.at(-1);
    const line = file && linesIn(file).find(isLast);
    if (line) shownAt.get(file.name).set(line.index, comment);
    return !line;
  });
  function notesOf(file) {
    const here = shownAt.get(file.name);
    const first = linesIn(file).find((line) => line.sign);
    return {
      open: here.size > 0,
      summary: here.size > 0 && html`<span class="accent">${count(here.size, "comment")}</span>`,
      marked: ({ index }) => [...here].some(([last, comment]) => index <= last && index > last - comment.code.length),
      below: ({ index }) => here.has(index) && draw(here.get(index)),
      gutter: (line) => html`
        <button class="gutter" tabindex=${line === first ? 0 : -1} onClick=${(event) => start(file, line, event)} onKeyDown=${moveInGutter}
          aria-label="Comment on ${line.after ? "line" : "removed line"} ${line.after ?? line.before} of ${file.name}" />`,
    };
  }
  return html`
    ${elsewhere.length > 0 && html`<p class="quiet">On lines that this diff does not show:</p>`}
    ${elsewhere.map((comment) => draw(comment, true))}
    <${Problem} title="Could not change the comment" error=${remove.error ?? move.error} />
    <${Files} files=${files} notesOf=${notesOf} />`;
}

function Send({ agent, to, draftKey, drafts, onSent }) {
  const { session } = tree.value;
  const [note, setNote] = useDraft(draftKey);
  const send = useAction(async () => {
    await drafts.settled();
    await post(`${sessionPath(session.id)}/commands/revise`, { args: `${agent} ${note}` });
    setNote("");
    onSent();
  });
  const n = drafts.comments.length;
  const ready = (n > 0 || note.trim() !== "") && !session.busy;
  return html`
    <${Problem} title="Could not send" error=${send.error} />
    <form class="send" onSubmit=${(event) => (event.preventDefault(), ready && send.run())}>
      <input aria-label="Remark on the whole diff of ${agent}" value=${note} onInput=${(event) => setNote(event.target.value)}
        placeholder=${n > 0 ? "Add a remark on the whole diff" : "Click a line number to comment, or write a remark"} />
      <button class=${ready ? "primary" : ""} disabled=${!ready} aria-disabled=${send.busy}>
        <${Icon} name=${send.busy ? "loader-circle" : "arrow-up"} />Send ${n > 0 ? count(n, "comment") : ""} to ${to}
      </button>
      ${session.busy && n > 0 && html`<p class="quiet">Your comments are saved. You can send them once the running job has ended.</p>`}
    </form>`;
}
