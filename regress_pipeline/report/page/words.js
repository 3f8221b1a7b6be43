// Marks the words in which two texts differ. Text is only ever written as text nodes.

const MOST_EDITS = 2000; // Beyond this, all between the common start and the common end is marked.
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

function writeMarked(element, tokens) {
  const runs = [];
  const add = (text, differs) =>
    runs.at(-1)?.differs === differs ? (runs.at(-1).text += text) : text && runs.push({ text, differs });
  tokens.forEach(({ word, space, twin }, i) => {
    const next = tokens[i + 1];
    add(word, !twin);
    add(space, twin ? twin.space !== space && Boolean(next?.twin ?? !next) : Boolean(next && !next.twin));
  });
  element.replaceChildren();
  for (const { differs, text } of runs) element.append(differs ? make("mark", text) : text);
}

function markWords(before, after) {
  const [a, b] = [before, after].map((element) =>
    Array.from(element.textContent.matchAll(TOKEN), ([, word, space]) => ({ word, space })));
  for (const [i, j] of common(a.map((t) => t.word), b.map((t) => t.word))) [a[i].twin, b[j].twin] = [b[j], a[i]];
  writeMarked(before, a);
  writeMarked(after, b);
}

/** By most of its letters. A browser goes by the first, which may be that of a Latin name. JSON stays as it is. */
function setDirection(element) {
  const text = element.textContent, count = (letters) => text.match(letters)?.length ?? 0;
  const own = count(RIGHT_TO_LEFT);
  if (own && own * 2 > count(/\p{L}/gu) && !/^\s*[[{`]/.test(text)) element.dir = "rtl";
}
