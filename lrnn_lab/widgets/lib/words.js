// What a reader may type for each task, and the right answer after each token (null where none is due).
/* exported WORDS, readWord */

const MOST_TOKENS = 2000;
const pick = (choices) => choices[Math.floor(Math.random() * choices.length)];
const several = (count, make) => Array.from({ length: count }, make);

function refuse(piece, at, wanted) {
  throw new RangeError(`\u201c${piece.slice(0, 12)}\u201d, token ${at + 1}, is not ${wanted}.`);
}

const isShuffle = (piece) => /^[1-5]{5}$/.test(piece) && new Set(piece).size === 5;
const isSwap = (piece) => /^[1-5]{2}$/.test(piece);
const splitShuffles = (text) => text.split(/[\s,]+/).filter(Boolean);

// "25" as the shuffle "15342".
function swapped(piece) {
  const row = [..."12345"];
  [row[piece[0] - 1], row[piece[1] - 1]] = [piece[1], piece[0]];
  return row.join("");
}

function randomShuffle() {
  const left = [..."12345"];
  return several(5, () => left.splice(Math.floor(Math.random() * left.length), 1)).join("");
}

function arrangements(tokens) {
  let row = "12345";
  return tokens.map((token) => (row = [...token].map((place) => row[place - 1]).join("")));
}

const WORDS = {
  parity: {
    label: "Bits",
    help: "Is the number of ones so far even (0) or odd (1)?",
    example: "1011 0111 0010 1101 1011 0100 1110 1001 0111 1010 0011 1101 0110 1011",
    random: () => several(120, () => pick("01")).join(""),
    split: (text) => [...text.replace(/[\s,]/g, "")],
    token: (piece, at) => ("01".includes(piece) ? piece : refuse(piece, at, "a bit; type only 0 and 1")),
    solve(tokens) {
      let parity = 0;
      return tokens.map((bit) => `${(parity ^= bit)}`);
    },
  },
  "S5-swaps": {
    label: "Swaps",
    help: "Five cups start as 12345, and 25 swaps those in places 2 and 5. In what order do they stand?",
    example: "12 23 45 15 34 24 13 25 12 35 14 23 45 13 24 15 34 12 25 14 35 23 13 45 24 12 34 15 25 13 14 23 35 45 12 24",
    random: () => several(100, () => pick("12 13 14 15 23 24 25 34 35 45".split(" "))).join(" "),
    split: splitShuffles,
    token(piece, at) {
      if (isShuffle(piece) && [..."12345"].filter((cup, i) => cup !== piece[i]).length < 3) return piece;
      return isSwap(piece) ? swapped(piece) : refuse(piece, at, "a swap; type two places from 1 to 5, such as 25");
    },
    solve: arrangements,
  },
  S5: {
    label: "Shuffles",
    help: "Five cups start as 12345. The shuffle 23451 moves the first cup to the end, and 25 swaps those in places 2 and 5. In what order do they stand?",
    example: "23451 21345 54321 31524 25 45123",
    random: () => several(1000, randomShuffle).join(" "),
    split: splitShuffles,
    token(piece, at) {
      if (isShuffle(piece)) return piece;
      return isSwap(piece) ? swapped(piece) : refuse(piece, at, "a shuffle; type each of 1 to 5 once, such as 31524, or two places to swap");
    },
    solve: arrangements,
  },
  arithmetic: {
    label: "An expression",
    help: "Digits 0 to 4 with + - * between. At each operator, what is the value so far, mod 5?",
    example: "2-3*4+1+3*3-2*4*2+1-4+3*2-1+4*4-3+2*1+3-4*2+1+2-3*3+4-1*2+3+4*3-2=",
    random: () => `${several(350, () => pick("01234") + pick("+-*")).join("").slice(0, -1)}=`,
    split(text) {
      const pieces = [...text.replace(/\s/g, "").replace(/[\u2212\u2013]/g, "-").replace(/[\u00d7\u00b7]/g, "*")];
      return pieces.length % 2 && /\d/.test(pieces.at(-1)) ? [...pieces, "="] : pieces;
    },
    token(piece, at, pieces) {
      if (at % 2 === 0) return "01234".includes(piece) ? piece : refuse(piece, at, "a digit from 0 to 4");
      return "+-*".includes(piece) || (piece === "=" && at === pieces.length - 1) ? piece : refuse(piece, at, "+, -, * or a final =");
    },
    solve(tokens) {
      let [total, term] = [0, 1];
      return tokens.map((token, at) => {
        if (at % 2 === 0) {
          term = (term * token) % 5;
          return null;
        }
        const value = (total + term) % 5;
        if (token !== "*") [total, term] = [value, token === "-" ? 4 : 1];
        return `${value}`;
      });
    },
  },
};

// Throws a RangeError that says what to type instead.
function readWord(task, text) {
  const pieces = text.length > 20 * MOST_TOKENS ? null : WORDS[task].split(text);
  if (!pieces || pieces.length > MOST_TOKENS) throw new RangeError(`That is too long for a page: type at most ${MOST_TOKENS.toLocaleString("en")} tokens.`);
  if (!pieces.length) throw new RangeError("Type at least one token.");
  const tokens = pieces.map(WORDS[task].token);
  return { pieces, tokens, right: WORDS[task].solve(tokens) };
}
