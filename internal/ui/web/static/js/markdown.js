// Markdown that a model wrote. Its HTML is shown as text, and its images as links.
import DOMPurify from "../lib/dompurify.js";
import { Marked } from "../lib/marked.js";
import { Code } from "./code.js";
import { html, useLayoutEffect, useRef } from "./view.js";

const longest = 50_000; // characters; more would hold up the page, and are shown plain

const marked = new Marked({
  breaks: true,
  tokenizer: { html() {}, tag() {} },
  renderer: {
    checkbox: ({ checked }) => (checked ? "☑ " : "☐ "),
    image(token) {
      return this.link({ ...token, tokens: [{ type: "text", text: `Image: ${token.text || token.href}` }] });
    },
  },
});

const allowed = {
  ALLOWED_TAGS: "a blockquote br code del em h1 h2 h3 h4 h5 h6 hr li ol p pre strong table tbody td th thead tr ul".split(" "),
  ALLOWED_ATTR: ["href", "align", "start"],
  ADD_URI_SAFE_ATTR: ["align", "start"],
  ALLOWED_URI_REGEXP: /^(https?|mailto):/i,
  RETURN_DOM_FRAGMENT: true,
};

function elementsOf(text) {
  const elements = DOMPurify.sanitize(marked.parse(text), allowed);
  for (const a of elements.querySelectorAll("a[href]")) Object.assign(a, { target: "_blank", rel: "noreferrer", title: a.href });
  for (const wide of elements.querySelectorAll("pre, table")) wide.tabIndex = 0; // so that keys can scroll it
  return elements;
}

function Formatted({ text }) {
  const box = useRef(null);
  useLayoutEffect(() => box.current.replaceChildren(elementsOf(text)), [text]);
  return html`<div class="markdown" ref=${box} />`;
}

export const Markdown = ({ text }) => text && html`<${text.length > longest ? Code : Formatted} text=${text} />`;
