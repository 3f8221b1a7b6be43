// Marks the words in which two texts differ. Text is only ever written as text nodes.

const MOST_EDITS = 2000; // Beyond this, all between the common start and the common end is marked.
const MOST_MARKED = 0.4, FEW_WORDS = 40; // Of longer texts that share less, marks would cover nearly all.
const UNSPACED = "\\p{sc=Han}\\p{sc=Hiragana}\\p{sc=Katakana}\\p{sc=Thai}";
const TOKEN = new RegExp(`((?:(?![${UNSPACED}])[\\p{L}\\p{N}\\p{M}_])+|\\S\\p{M}*|^)(\\s*)`, "gu");
const RIGHT_TO_LEFT = /[\p{sc=Arabic}\p{sc=Hebrew}\p{sc=Syriac}\p{sc=Thaana}]/gu;

/** The places [i, j] of a longest common subsequence, by Myers's algorithm. */
function common(a, b) {
  const rounds = []; // After d edits, how far into `a` each diagonal k has come, at [(k + d) / 2].
  const reached = (d, k) => rounds[d]?.[(k + d) / 2] ?? -1;
  const inserts = (d, k) => reached(d - 1, k - 1) < reached(d - 1, k + 1);
  const entry = (d, k) => (inserts(d, k) ? reached(d - 1, k + 1) : reached(d - 1, k - 1) + 1);
  const pairs = [];
  for (let d = 0; d <= MOST_EDITS; d++) {
    rounds.push(new Int32Array(d + 1));
    for (let k = -d; k <= d; k += 2) {
      let i = entry(d, k);
      while (i < a.length && a[i] === b[i - k]) i++;
      rounds[d][(k + d) / 2] = i;
      if (i < a.length || i - k < b.length) continue;
      for (; d >= 0; k += inserts(d--, k) ? 1 : -1)
        for (let same = entry(d, k); same < reached(d, k); same++) pairs.push([same, same - k]);
      return pairs;
    }
  }
  for (let i = 0; i < a.length && a[i] === b[i]; i++) pairs.push([i, i]);
  const start = pairs.length;
  for (let i = a.length, j = b.length; --i >= start && --j >= start && a[i] === b[j]; ) pairs.push([i, j]);
  return pairs;
}

/** The words of some elements, each with the text node that it is in. */
function tokensOf(elements) {
  return elements.flatMap((element) => {
    const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT), nodes = [];
    while (walker.nextNode()) nodes.push(walker.currentNode);
    return nodes.flatMap((node) => Array.from(node.data.matchAll(TOKEN), ([, word, space]) => ({ word, space, node })));
  });
}

function writeMarked(tokens) {
  for (const [node, own] of Map.groupBy(tokens, (token) => token.node)) {
    const runs = [];
    const add = (text, kind) => (runs.length && runs.at(-1).kind === kind ? (runs.at(-1).text += text) : text && runs.push({ text, kind }));
    own.forEach(({ word, space, kind, spaceDiffers }, i) => {
      add(word, kind);
      add(space, spaceDiffers ? "differs" : own[i + 1]?.kind === kind ? kind : undefined);
    });
    node.replaceWith(...runs.map(({ text, kind }) => (kind ? Object.assign(make("mark", text), { className: kind }) : text)));
  }
}

/** A quotation is found by its letters and digits, as Markdown's signs may be gone. */
function findQuotes(tokens, quotes) {
  const isWord = (word) => /[\p{L}\p{N}]/u.test(word), places = tokens.flatMap(({ word }, i) => (isWord(word) ? [i] : []));
  for (const quote of quotes) {
    const words = Array.from(quote.matchAll(TOKEN), ([, word]) => word).filter(isWord);
    const start = places.findIndex((_, n) => words.length && words.every((word, k) => tokens[places[n + k]]?.word === word));
    if (start >= 0) for (const token of tokens.slice(places[start], places[start + words.length - 1] + 1)) token.kind = "quoted";
  }
}

function markWords(before, after, quotes) {
  const [a, b] = [before, after].map(tokensOf), pairs = common(a.map((t) => t.word), b.map((t) => t.word));
  for (const [i, j] of pairs) [a[i].twin, b[j].twin] = [b[j], a[i]];
  if (Math.max(a.length, b.length) <= FEW_WORDS || 2 * pairs.length >= (1 - MOST_MARKED) * (a.length + b.length))
    for (const tokens of [a, b])
      tokens.forEach((token, i) => {
        if (!token.twin) token.kind = "differs";
        else token.spaceDiffers = token.twin.space !== token.space && Boolean(tokens[i + 1]?.twin ?? !tokens[i + 1]);
      });
  findQuotes(b, quotes);
  [a, b].forEach(writeMarked);
}

/** By most of its letters. A browser goes by the first, which may be that of a Latin name. JSON stays as it is. */
function setDirection(element) {
  const text = element.textContent, count = (letters) => text.match(letters)?.length ?? 0;
  const own = count(RIGHT_TO_LEFT);
  if (own && own * 2 > count(/\p{L}/gu) && !/^\s*[[{`]/.test(text)) element.dir = "rtl";
}
