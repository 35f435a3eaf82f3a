// Draws commands and output verbatim.
import { Paged } from "./parts.js";
import { html, useMemo } from "./view.js";

export const pageLines = 300;
const pageCharacters = 30_000;

// reveal spells out the characters that could hide or reorder what the user approves.
export const reveal = (text) =>
  text.replace(
    /(?![\t\n])[\p{Cc}\p{Bidi_Control}\u200b\u2028\u2029]/gu,
    (c) => `‹U+${c.codePointAt(0).toString(16).toUpperCase().padStart(4, "0")}›`,
  );

export const linesOf = (text) => text.replace(/\r?\n$/, "").split(/\r?\n/);

export const piecesOf = (line) => line.match(/.{1,2000}/gsu) ?? [""]; // so that a huge line is paged too

export const pageSize = (lines, characters) => Math.ceil(Math.min(pageLines, (lines * pageCharacters) / (characters || 1)));

export function Code({ text }) {
  const lines = useMemo(() => linesOf(text).flatMap(piecesOf), [text]);
  return html`
    <div class="code">
      <${Paged} items=${lines} size=${pageSize(lines.length, text.length)}>${(line) => html`<div>${reveal(line)}</div>`}<//>
    </div>`;
}
