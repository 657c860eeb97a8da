// A game, tracked in the page by the delta rule. games: { title, start, moves }, where a move has its name and its
// factors in each range, as lrnn_lab.chapters.chess.board.factors gives them.
// uses: counted
/* global counted */

const PIECES = "PNBRQKpnbrqk";
const GLYPHS = "\u2659\u2658\u2657\u2656\u2655\u2654\u265f\u265e\u265d\u265c\u265b\u265a";

function stateAfter(game, count, range) {
  const H = [...game.start].map((square) => [...PIECES].map((piece) => Number(piece === square)));
  for (const [i, j, beta, piece] of game.moves.slice(0, count).flatMap((move) => move[range])) {
    [...PIECES].forEach((name, column) => {
      const error = beta * (Number(name === piece) - H[i][column] + (j === null ? 0 : H[j][column]));
      H[i][column] += error;
      if (j !== null) H[j][column] -= error;
    });
  }
  return H;
}

function board(H, move) {
  const squares = H.map((row, at) => {
    const [x, y, size] = [40 * (at % 8), 280 - 40 * Math.floor(at / 8), Math.max(...row)];
    const colour = move?.squares.includes(at) ? "#f0e442" : (at + Math.floor(at / 8)) % 2 ? "#f4f4f4" : "#c3cbd1";
    return [
      svg("rect", { x, y, width: 40, height: 40, fill: colour }),
      size ? svg("text", { x: x + 20, y: y + 32, "text-anchor": "middle", "font-size": 32, fill: "#111", opacity: Math.max(0.12, 1 + Math.log2(size) / 25) }, `${GLYPHS[row.indexOf(size)]}\ufe0e`) : [],
      size && size < 1 ? svg("text", { x: x + 1, y: y + 10, "font-size": 10, fill: "#111" }, `${-Math.log2(size)}`) : [],
    ];
  });
  const coordinate = (x, y, name) => svg("text", { class: "coordinate", x, y, "text-anchor": "middle", "font-size": 13 }, name);
  return svg(
    "svg",
    { viewBox: "-18 0 338 338", role: "img", "aria-label": "The board that the state holds" },
    svg("g", { class: "squares" }, squares),
    [..."abcdefgh"].map((file, i) => [coordinate(20 + 40 * i, 334, file), coordinate(-10, 305 - 40 * i, `${i + 1}`)]),
  );
}

// "Adams, Michael - Bany, Jerzy, 1979" is too wide for a phone's menu, so this keeps the surnames and the year.
// A title that ends in brackets, with what the game shows, keeps just that.
function shortTitle(title) {
  const shows = title.match(/\(([^()]+)\)$/);
  if (shows) return `A game with ${shows[1]}`;
  const found = title.match(/^([^,]+).* \u2013 ([^,]+).*(, \d{4})$/);
  return found ? `${found[1]} \u2013 ${found[2]}${found[3]}` : title;
}

function draw(root, { games }) {
  const game = html("select", { onchange: choose }, games.map(({ title }, i) => html("option", { value: i }, shortTitle(title))));
  const range = html("select", { onchange: update }, ["[-1,1]", "[0,1]"].map((name) => html("option", { value: name }, rangeName(name))));
  const count = slider("Half-moves", { min: 0, max: 1, step: 1, value: 0, format: String, steppers: ["Previous half-move", "Next half-move"] }, update);
  const [players, frame, status] = [html("p", { class: "caption" }), html("div", { class: "panels" }), statusLine()];
  root.append(html("label", {}, html("span", {}, "Game"), game), html("label", {}, html("span", {}, "Eigenvalues in"), range), count, players, frame, status);

  function choose() {
    players.textContent = games[game.value].title;
    count.set(20, games[game.value].moves.length);
    update();
  }

  function update() {
    const [H, move] = [stateAfter(games[game.value], count.get(), range.value), games[game.value].moves[count.get() - 1]];
    const halvings = -Math.log2(Math.min(...H.flat().filter(Boolean)));
    frame.replaceChildren(board(H, move));
    const faintest = halvings ? `The faintest piece has been halved ${halvings === 1 ? "once" : counted(halvings, "time")}; each square gives its count.` : "Every entry of the state is exactly 0 or 1.";
    status.textContent = `${move ? `${move.name}: ${counted(move[range.value].length, "factor")}.` : "The start."} ${faintest}`;
  }
  choose();
}
