// Markdown that a model wrote. Its HTML is shown as text, and its images as links.
import DOMPurify from "../lib/dompurify.js";
import markdownIt from "../lib/markdown-it.js";
import { Code } from "./code.js";
import { html, useLayoutEffect, useRef } from "./view.js";

const longest = 50_000; // characters; longer text would freeze the page, so it is shown unformatted

const markdown = markdownIt({ html: false, breaks: true, linkify: true });
const { escapeHtml } = markdown.utils;
const { rules } = markdown.renderer;

markdown.linkify.set({ fuzzyLink: false }); // main.py and README.md are files, and not hosts

// Markdown would take these characters of paths, globs and identifiers for markup, as in src/__init__.py.
// The terminal UI's verbatim.go has the same rule.
const verbatim = /_+|\\[_.\\]|(?<=\/)\*+|\*+(?=\/|\.\w)|(?<=\w)\*+(?=\w)/y;

markdown.inline.ruler.before("escape", "verbatim", (state, silent) => {
  verbatim.lastIndex = state.pos;
  const [kept] = verbatim.exec(state.src) ?? [""];
  if (!silent) state.pending += kept;
  state.pos += kept.length;
  return kept !== "";
});

rules.image = (tokens, i) => {
  const source = tokens[i].attrGet("src");
  return `<a href="${escapeHtml(source)}">Image: ${escapeHtml(tokens[i].content || source)}</a>`;
};

// The page's policy allows no style attribute.
rules.th_open = rules.td_open = (tokens, i) => `<${tokens[i].tag} align="${tokens[i].attrGet("style")?.split(":")[1] ?? "left"}">`;

const allowed = {
  ALLOWED_TAGS: "a blockquote br code em h1 h2 h3 h4 h5 h6 hr li ol p pre s strong table tbody td th thead tr ul".split(" "),
  ALLOWED_ATTR: ["href", "align", "start"],
  ADD_URI_SAFE_ATTR: ["align", "start"],
  ALLOWED_URI_REGEXP: /^(https?|mailto):/i,
  RETURN_DOM_FRAGMENT: true,
};

function elementsOf(text) {
  const elements = DOMPurify.sanitize(markdown.render(text), allowed);
  for (const a of elements.querySelectorAll("a[href]")) Object.assign(a, { target: "_blank", rel: "noreferrer", title: a.href });
  for (const wide of elements.querySelectorAll("pre, table")) wide.tabIndex = 0; // so that keys can scroll it
  return elements;
}

// Rendering the first text compiles the libraries' patterns, so do that before a reply has to wait for it.
setTimeout(elementsOf, 0, "**a** `b` c.md\n\n| d |\n| - |");

function Formatted({ text }) {
  const box = useRef(null);
  useLayoutEffect(() => box.current.replaceChildren(elementsOf(text)), [text]);
  return html`<div class="markdown" ref=${box} />`;
}

export const Markdown = ({ text }) => text && html`<${text.length > longest ? Code : Formatted} text=${text} />`;
