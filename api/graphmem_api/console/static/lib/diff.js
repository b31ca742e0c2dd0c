// What differs between two texts: by line, and within changed lines by word or Chinese character.

const MOST_COMPARISONS = 2_000_000;
const WORDS = /\p{sc=Han}|(?:(?!\p{sc=Han})[\p{L}\p{N}])+|\s+|./gsu;

/** Lines as `{ change, parts }`, where `change` is "same", "removed" or "added", and each part has its own. */
export function diffLines(before, after) {
  const lines = (text) => (text ? text.replace(/\n$/, "").split("\n") : []);
  const result = [];
  let block = { removed: [], added: [] };
  for (const { change, text } of [...diff(lines(before), lines(after)), { change: "same" }]) {
    if (change !== "same") {
      block[change].push(text);
      continue;
    }
    for (const line of rewritten(block)) result.push(line);
    if (text !== undefined) result.push({ change, parts: [{ change, text }] });
    block = { removed: [], added: [] };
  }
  return result;
}

function rewritten({ removed, added }) {
  const words = (line) => line.match(WORDS) ?? [];
  const pairs = removed.length === added.length ? removed.map((line, n) => diff(words(line), words(added[n]))) : [];
  const side = (lines, change) =>
    lines.map((text, n) => ({
      change,
      parts: pairs[n]?.filter((part) => ["same", change].includes(part.change)) ?? [{ change: "same", text }],
    }));
  return [...side(removed, "removed"), ...side(added, "added")];
}

function diff(a, b) {
  const shorter = Math.min(a.length, b.length);
  let [head, tail] = [0, 0];
  while (head < shorter && a[head] === b[head]) head++;
  while (tail < shorter - head && a.at(-1 - tail) === b.at(-1 - tail)) tail++;
  const middle = align(a.slice(head, a.length - tail), b.slice(head, b.length - tail));
  return [...all("same", a.slice(0, head)), ...middle, ...all("same", a.slice(a.length - tail))];
}

/** By the longest common subsequence. Past a size, all counts as rewritten. */
function align(a, b) {
  if (a.length * b.length > MOST_COMPARISONS) return [...all("removed", a), ...all("added", b)];
  const common = Array.from({ length: a.length + 1 }, () => new Uint16Array(b.length + 1));
  for (let i = a.length - 1; i >= 0; i--) {
    for (let j = b.length - 1; j >= 0; j--) {
      common[i][j] = a[i] === b[j] ? common[i + 1][j + 1] + 1 : Math.max(common[i + 1][j], common[i][j + 1]);
    }
  }
  const steps = [];
  let [i, j] = [0, 0];
  while (i < a.length && j < b.length) {
    const change = a[i] === b[j] ? "same" : common[i + 1][j] >= common[i][j + 1] ? "removed" : "added";
    steps.push({ change, text: change === "added" ? b[j] : a[i] });
    if (change !== "added") i++;
    if (change !== "removed") j++;
  }
  return [...steps, ...all("removed", a.slice(i)), ...all("added", b.slice(j))];
}

const all = (change, texts) => texts.map((text) => ({ change, text }));
