// Draws diffs verbatim. A review adds its comments to the lines through `notes`.
import { linesOf, pageLines, pageSize, piecesOf, reveal } from "./code.js";
import { sum } from "./format.js";
import { Cut, Fold, Paged } from "./parts.js";
import { html, useMemo } from "./view.js";

const hunkHead = /^@@ -(\d+)(?:,\d+)? \+(\d+)(?:,\d+)? @@/;
const kinds = { "+": "added", "-": "removed", " ": "same" };

// numbered gives each line of one file's diff its kind, its old and new numbers, and its line end.
function numbered(text) {
  let before, after;
  const lines = text.replace(/\n$/, "").split("\n").flatMap((raw, i, all) => {
    const end = all[i + 1]?.startsWith("\\") ? "" : raw.endsWith("\r") ? "CRLF" : "LF"; // git's remark follows a line without an end
    const line = end ? raw.replace(/\r$/, "") : raw;
    const hunk = line.match(hunkHead);
    if (hunk) {
      [, before, after] = hunk.map(Number);
      return { kind: "hunk", text: line };
    }
    if (before === undefined)
      return /^((diff --git|index|---|\+\+\+) |new file mode 100644$)/.test(line) ? [] : { kind: "about", text: line };
    const [sign] = line;
    if (!kinds[sign]) return { kind: "about", text: line };
    return { kind: kinds[sign], sign, text: line.slice(1), end, before: sign === "+" ? null : before++, after: sign === "-" ? null : after++ };
  });
  // Where a file has both kinds of line end, they may be all that has changed in a line.
  const mixed = ["CRLF", "LF"].every((end) => lines.some((line) => line.end === end));
  return lines.map((line, index) => ({ ...line, index, end: mixed && line.kind !== "same" && line.end }));
}

// unquote reads a path as git quotes one that has unusual characters.
function unquote(path) {
  const escapes = { t: "\t", n: "\n", r: "\r" };
  const bytes = (run) => new TextDecoder().decode(Uint8Array.from(run.split("\\").slice(1), (octal) => parseInt(octal, 8)));
  return path.replace(/((?:\\[0-7]{3})+)|\\(.)/g, (_, octals, char) => (octals ? bytes(octals) : (escapes[char] ?? char)));
}

// filesOf splits git's diff into files, each with its name and lines. Remarks before the first file have no name.
export const filesOf = (text) =>
  text.split(/(?<=\n)(?=diff --git )/).filter(Boolean).map((part) => {
    const [, same, quoted, plain] = part.match(/^diff --git (?:a\/(.*) b\/\1|.* "b\/(.*)"|.* b\/(.*))\n/) ?? [];
    return { name: same ?? plain ?? unquote(quoted ?? ""), text: part };
  });

export const linesIn = (file) => (file.lines ??= numbered(file.text));

// Lines draws lines of a diff. notes, if given, has the functions gutter, marked and below, which each take a line.
function Lines({ lines, notes }) {
  const pieces = useMemo(
    () => lines.flatMap((line) => piecesOf(line.text).map((text, i, all) => ({ line, text, first: i === 0, last: i === all.length - 1 }))),
    [lines],
  );
  const characters = sum(lines, (line) => line.text.length);
  return html`
    <div class="code diff">
      <${Paged} items=${pieces} size=${pageSize(pieces.length, characters)}>${({ line, text, first, last }) => html`
        <div class="${line.kind} ${notes?.marked(line) ? "marked" : ""}">
          ${line.sign && first && notes?.gutter(line)}
          ${line.sign && html`<i aria-hidden="true">${first && line.before}</i><i aria-hidden="true">${first && line.after}</i><b>${first ? line.sign : " "}</b>`}
          <span>${reveal(text)}${last && line.end && html`<small title="The end of this line">${line.end}</small>`}</span>
        </div>
        ${last && line.sign && notes?.below(line)}`}
      <//>
    </div>`;
}

// Patch is one file's diff.
export const Patch = ({ text }) => useMemo(() => html`<${Lines} lines=${numbered(text)} />`, [text]);

function File({ file, open, notes }) {
  const lines = linesIn(file);
  if (!file.name) return linesOf(file.text).map((line) => html`<p class="quiet">${reveal(line)}</p>`);
  const total = (kind) => lines.filter((line) => line.kind === kind).length;
  const mode = file.text.match(/^diff .*\nold mode \d*(\d{3})\nnew mode \d*(\d{3})\n/);
  const summary = html`
    <${Cut} path class="mono" text=${reveal(file.name)} />
    ${notes?.summary}
    ${mode && html`<span class="quiet">mode ${mode[1]} → ${mode[2]}</span>`}
    <span class="good">+${total("added")}</span><span class="bad">−${total("removed")}</span>`;
  return html`
    <${Fold} class="file" open=${notes?.open || (open && lines.length <= pageLines)} summary=${summary}>
      <${Lines} lines=${lines} notes=${notes} />
    <//>`;
}

// Files draws the result of filesOf, with a fold for each file. notesOf, if given, returns the notes for a file's Lines.
export const Files = ({ files, notesOf }) =>
  html`<${Paged} items=${files} size=${20}>${(file, i) => html`<${File} key=${file.name} file=${file} open=${i < 4} notes=${notesOf?.(file)} />`}<//>`;

// Diff is git's diff of any number of files.
export const Diff = ({ text }) => useMemo(() => html`<${Files} files=${filesOf(text)} />`, [text]);
