// The forward pass of lrnn_core's Network, for diagonal, DeltaNet and DeltaProduct layers, and of its HardenedNetwork.
/* exported openNetwork, runNetwork */

const sigmoid = (x) => 1 / (1 + Math.exp(-x));
const added = (x, y) => x.map((value, i) => value + y[i]);

// The normal distribution function is by Abramowitz and Stegun's 7.1.26, which is good to 1e-7.
function gelu(x) {
  const t = 1 / (1 + (0.3275911 * Math.abs(x)) / Math.SQRT2);
  const series = [1.061405429, -1.453152027, 1.421413741, -0.284496736, 0.254829592].reduce((sum, c) => (sum + c) * t, 0);
  const tail = (series * Math.exp((-x * x) / 2)) / 2;
  return x * (x < 0 ? tail : 1 - tail);
}

function dot(x, y, offset = 0) {
  let sum = 0;
  for (let i = 0; i < x.length; i++) sum += x[i] * y[offset + i];
  return sum;
}

function linear(weights, name, x) {
  const [W, bias] = [weights[`${name}.weight`], weights[`${name}.bias`]];
  return new Float64Array(W.length / x.length).map((_, row) => dot(x, W, row * x.length) + (bias?.[row] ?? 0));
}

function rmsNorm(weights, name, x) {
  const factor = 1 / Math.sqrt(dot(x, x) / x.length + 1e-6);
  return x.map((value, i) => value * factor * weights[`${name}.weight`][i]);
}

function unitLength(x) {
  const length = Math.sqrt(dot(x, x) + 1e-12);
  return x.map((value) => value / length);
}

// A layer is made once for each word. It then maps each token's x to { y, state, eigenvalues }.
function diagonalLayer({ weights, signed, width }, name) {
  let h = new Float64Array(width);
  return (x) => {
    const a = linear(weights, `${name}.to_a`, x).map((z) => (signed ? 2 * sigmoid(z) - 1 : sigmoid(z)));
    h = linear(weights, `${name}.to_b`, x).map((b, i) => a[i] * h[i] + b);
    return { y: linear(weights, `${name}.out`, h), state: h, eigenvalues: a };
  };
}

function deltaLayer({ weights, signed, heads, head_size: K, convolution, factors = 1 }, name) {
  const [H, recent] = [new Float64Array(heads * K * K), [[], [], []]];
  const project = (x, which) => {
    const z = linear(weights, `${name}.to_qkv.${which}`, x);
    if (!convolution) return z;
    const taps = weights[`${name}.convolutions.${which}.weight`];
    recent[which] = [z, ...recent[which]].slice(0, convolution);
    const mixed = z.map((_, c) => recent[which].reduce((sum, old, age) => sum + old[c] * taps[(convolution - 1 - age) * z.length + c], 0));
    return mixed.map((value) => value * sigmoid(value));
  };
  return (x) => {
    const [qkv, o] = [[0, 1, 2].map((which) => project(x, which)), new Float64Array(heads * K)];
    const betas = linear(weights, `${name}.to_beta`, x).map((z) => (signed ? 2 : 1) * sigmoid(z));
    const part = (which, index) => qkv[which].subarray(index * K, (index + 1) * K);
    const column = (head, j) => (head * K + j) * K;
    for (let head = 0; head < heads; head++) {
      for (let index = head; index < factors * heads; index += heads) {
        const k = unitLength(part(1, index));
        part(2, index).forEach((value, j) => {
          const error = betas[index] * (value - dot(k, H, column(head, j)));
          for (let i = 0; i < K; i++) H[column(head, j) + i] += error * k[i];
        });
      }
      const q = unitLength(part(0, head));
      o.set(rmsNorm(weights, `${name}.norm`, q.map((_, j) => dot(q, H, column(head, j)) / Math.sqrt(K))), head * K);
    }
    return { y: linear(weights, `${name}.out`, o), state: H, eigenvalues: betas.map((beta) => 1 - beta) };
  };
}

// Numbers in base 64, each as the upper three bytes of a little-endian float32.
function floats(text) {
  const bytes = atob(text);
  const byte = (i, place) => bytes.charCodeAt(3 * i + place) << (8 * place + 8);
  return new Float32Array(new Uint32Array(bytes.length / 3).map((_, i) => byte(i, 0) | byte(i, 1) | byte(i, 2)).buffer);
}

// From what lrnn_lab.teaching.playground.export wrote.
function openNetwork(packed) {
  if (packed.model === "hardened") return packed;
  return { ...packed, weights: Object.fromEntries(Object.entries(packed.weights).map(([name, text]) => [name, floats(text)])) };
}

// A token's matrix has one 1 in each column, so to multiply by it is to move each head's 1 to moves[token][head][place].
function runHardened({ moves, table, classes }, ids) {
  const size = moves[0][0].length;
  const oneHot = (at, length) => Array.from({ length }, (_, i) => Number(i === at));
  let places = moves[0].map(() => 0);
  return ids.map((id) => {
    places = places.map((place, head) => moves[id][head][place]);
    const joint = places.reduceRight((sum, place) => sum * size + place, 0);
    return { logits: oneHot(table[joint], classes), state: places.flatMap((place) => oneHot(place, size)) };
  });
}

// For each token: its logits, and every layer's state and eigenvalues, end to end. A hardened model gives no eigenvalues.
function runNetwork(network, ids) {
  if (network.model === "hardened") return runHardened(network, ids);
  const { weights, width } = network;
  const make = { diagonal: diagonalLayer, deltanet: deltaLayer, deltaproduct: deltaLayer }[network.model];
  const layers = Array.from({ length: network.layers }, (_, i) => make(network, `blocks.${i}.layer`));
  const table = weights["embedding.weight"];
  const steps = [table.length / width - 1, ...ids].map((id) => {
    let x = Float64Array.from(table.subarray(id * width, (id + 1) * width));
    const [state, eigenvalues] = [[], []];
    layers.forEach((layer, i) => {
      const found = layer(rmsNorm(weights, `blocks.${i}.norm`, x));
      x = added(x, found.y);
      const hidden = linear(weights, `blocks.${i}.mlp.1`, rmsNorm(weights, `blocks.${i}.mlp.0`, x));
      x = added(x, linear(weights, `blocks.${i}.mlp.3`, hidden.map(gelu)));
      state.push(...found.state);
      eigenvalues.push(...found.eigenvalues);
    });
    return { logits: [...linear(weights, "head.1", rmsNorm(weights, "head.0", x))], state, eigenvalues };
  });
  return steps.slice(1);
}
