// Draws commands, output and diffs verbatim.
import { sum } from "./format.js";
import { Cut, Fold, Paged } from "./parts.js";
import { html, useMemo } from "./view.js";

const pageLines = 300;
const pageCharacters = 30_000;
const hunkHead = /^@@ -(\d+)(?:,\d+)? \+(\d+)(?:,\d+)? @@/;

// reveal spells out the characters that could hide or reorder what the user approves.
export const reveal = (text) =>
  text.replace(
    /(?![\t\n])[\p{Cc}\p{Bidi_Control}\u200b\u2028\u2029]/gu,
    (c) => `‹U+${c.codePointAt(0).toString(16).toUpperCase().padStart(4, "0")}›`,
  );

const linesOf = (text) => text.replace(/\r?\n$/, "").split(/\r?\n/);

const piecesOf = (line) => line.match(/.{1,2000}/gsu) ?? [""]; // so that a huge line is paged too

const pageSize = (lines, characters) => Math.ceil(Math.min(pageLines, (lines * pageCharacters) / (characters || 1)));

export function Code({ text }) {
  const lines = useMemo(() => linesOf(text).flatMap(piecesOf), [text]);
  return html`
    <div class="code">
      <${Paged} items=${lines} size=${pageSize(lines.length, text.length)}>${(line) => html`<div>${reveal(line)}</div>`}<//>
    </div>`;
}

// numbered gives each line of one file's diff its kind and its old and new numbers.
function numbered(text) {
  let before, after;
  return linesOf(text).flatMap((line) => {
    const hunk = line.match(hunkHead);
    if (hunk) {
      [, before, after] = hunk.map(Number);
      return { kind: "hunk", text: line };
    }
    if (before === undefined)
      return /^((diff --git|index|---|\+\+\+) |new file mode 100644$)/.test(line) ? [] : { kind: "about", text: line };
    const signed = { sign: line[0], text: line.slice(1) };
    if (line[0] === "+") return { ...signed, kind: "added", after: after++ };
    if (line[0] === "-") return { ...signed, kind: "removed", before: before++ };
    if (line[0] === " ") return { ...signed, kind: "same", before: before++, after: after++ };
    return { kind: "about", text: line };
  });
}

function Lines({ lines }) {
  const pieces = lines.flatMap((line) =>
    piecesOf(line.text).map((text, i) => (i ? { kind: line.kind, sign: " ", text } : { ...line, text })),
  );
  const characters = sum(lines, (line) => line.text.length);
  return html`
    <div class="code diff">
      <${Paged} items=${pieces} size=${pageSize(pieces.length, characters)}>${({ kind, before, after, sign, text }) => html`
        <div class=${kind}>
          ${sign && html`<i aria-hidden="true">${before}</i><i aria-hidden="true">${after}</i><b>${sign}</b>`}
          <span>${reveal(text)}</span>
        </div>`}
      <//>
    </div>`;
}

// Patch is one file's diff.
export const Patch = ({ text }) => useMemo(() => html`<${Lines} lines=${numbered(text)} />`, [text]);

function File({ text, open }) {
  const lines = numbered(text);
  const total = (kind) => lines.filter((line) => line.kind === kind).length;
  const name = text.match(/^diff --git .* "?b\/(.*?)"?$/m)?.[1] ?? "";
  const summary = html`
    <${Cut} path class="mono" text=${reveal(name)} />
    <span class="good">+${total("added")}</span><span class="bad">−${total("removed")}</span>`;
  return html`<${Fold} class="file" open=${open && lines.length <= pageLines} summary=${summary}><${Lines} lines=${lines} /><//>`;
}

// Diff is git's diff of a branch, with a fold for each file.
export function Diff({ text }) {
  return useMemo(() => {
    const files = text.split(/(?<=\n)(?=diff --git )/).filter(Boolean);
    return html`<${Paged} items=${files} size=${20}>${(file, i) => html`<${File} text=${file} open=${i < 4} />`}<//>`;
  }, [text]);
}
