// A reply's Markdown, drawn when its case is opened. Only the elements named here are made, with no attribute
// that a reply could fill, and all else is a text node. So links, images and HTML stay as they were typed.

const INLINE = /`([^`\n]+)`|\*\*(?=\S)([^\n]{1,500}?)\*\*|(?<![\w*])\*(?=[^\s*])([^*\n]{0,500}[^\s*])\*(?![\w*])/;
const ITEM = /^(\s*)(?:[-*+•]|(\d{1,4})[.)])\s+(.*)/;
const isJson = (text) => /^\s*(```json|\{|\[\s*["[{\d\]])/.test(text);

function inline(tag, text) {
  const made = make(tag, "");
  text.split(INLINE).forEach((part, n) =>
    part && made.append(n % 4 === 2 ? inline("strong", part) : n % 4 ? make(n % 4 === 1 ? "code" : "em", part) : part));
  return made;
}

function drawProse(into, text) {
  const lines = text.split("\n"), add = (element, parent = into) => parent.appendChild(element);
  let at = 0, lists = []; // Those that are open, outermost first.
  const take = (holds) => {
    const start = at;
    while (at < lines.length && holds(lines[at])) at++;
    return lines.slice(start, at);
  };
  into.replaceChildren();
  while (at < lines.length) {
    const line = lines[at++], indent = line.search(/\S/), item = line.match(ITEM), heading = line.match(/^#{1,6} +(.*)/);
    if (indent < 0) continue;
    lists = lists.filter((list) => list.indent < indent || (item && list.indent === indent && list.matches("ol") === Boolean(item[2])));
    const parent = lists.at(-1)?.lastChild ?? into;
    if (/^\s*```[^`]*$/.test(line)) add(make("pre", take((next) => !/^\s*```\s*$/.test(next)).join("\n")), parent), at++;
    else if (/^([-*_])\1{2,}\s*$/.test(line)) add(make("hr", ""));
    else if (heading) add(inline("h4", heading[1]));
    else if (line.startsWith("> ")) add(inline("blockquote", line.slice(2)));
    else if (item) {
      if (lists.at(-1)?.indent !== indent) lists.push(add(Object.assign(make(item[2] ? "ol" : "ul", ""), { indent }), parent));
      Object.assign(add(inline("li", item[3]), lists.at(-1)), item[2] && { value: Number(item[2]) });
    } else if (line.includes("|") && /^[\s|:-]+$/.test(lines[at] ?? "") && lines[at].includes("|")) {
      const table = add(make("table", ""), parent);
      at++;
      [line, ...take((next) => next.includes("|"))].forEach((row, n) =>
        table.insertRow().append(...row.trim().replace(/^\||\|$/g, "").split("|").map((cell) => inline(n ? "td" : "th", cell.trim()))));
    } else if (parent.lastChild?.nodeName === "P" && lines[at - 2].trim()) parent.lastChild.append("\n", ...inline("p", line).childNodes);
    else add(inline("p", line), parent);
  }
}
