"use strict";
// Marks the words in which two replies differ. Text is only ever written as text nodes.

const MOST_CELLS = 4e6; // Beyond this, all between the common start and the common end is marked.
const UNSPACED = "\\p{sc=Han}\\p{sc=Hiragana}\\p{sc=Katakana}\\p{sc=Thai}";
const TOKEN = new RegExp(`(?:(?![${UNSPACED}])[\\p{L}\\p{N}\\p{M}_])+|\\s+|[^]\\p{M}*`, "gu");

/** For each of two token lists, which tokens are outside their longest common subsequence. */
function differing(a, b) {
  let start = 0, endA = a.length, endB = b.length;
  while (start < endA && start < endB && a[start] === b[start]) start++;
  while (endA > start && endB > start && a[endA - 1] === b[endB - 1]) endA--, endB--;
  const left = a.map((_, i) => i >= start && i < endA), right = b.map((_, j) => j >= start && j < endB);
  const n = endA - start, m = endB - start, width = m + 1;
  if (n * m > MOST_CELLS) return [left, right];
  // White space counts for little, or it would pair up in place of words.
  const weight = (i, j) => (a[start + i] !== b[start + j] ? 0 : a[start + i].trim() ? 8 : 1);
  const best = new Uint32Array((n + 1) * width);
  for (let i = n - 1; i >= 0; i--)
    for (let j = m - 1; j >= 0; j--) {
      const here = i * width + j;
      best[here] = Math.max(best[here + width + 1] + weight(i, j), best[here + width], best[here + 1]);
    }
  for (let i = 0, j = 0; i < n && j < m; ) {
    if (weight(i, j)) left[start + i++] = right[start + j++] = false;
    else if (best[(i + 1) * width + j] >= best[i * width + j + 1]) i++;
    else j++;
  }
  return [left, right];
}

function writeMarked(element, tokens, marked) {
  const runs = [];
  tokens.forEach((token, i) => {
    const differs = marked[i] || (token === " " && marked[i - 1] && marked[i + 1]) || false;
    if (runs.at(-1)?.differs === differs) runs.at(-1).text += token;
    else runs.push({ differs, text: token });
  });
  element.replaceChildren();
  for (const { differs, text } of runs)
    element.append(differs ? Object.assign(document.createElement("mark"), { textContent: text }) : text);
}

function markWords(before, after) {
  const [a, b] = [before, after].map((element) => element.textContent.match(TOKEN) ?? []);
  const [left, right] = differing(a, b);
  writeMarked(before, a, left);
  writeMarked(after, b, right);
}
