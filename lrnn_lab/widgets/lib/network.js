// The forward pass of lrnn_core's Network, for diagonal and DeltaNet layers, a token at a time.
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

function deltaLayer({ weights, signed, heads, head_size: K, convolution }, name) {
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
    betas.forEach((beta, head) => {
      const [rawQ, rawK, v] = qkv.map((z) => z.subarray(head * K, (head + 1) * K));
      const [q, k] = [unitLength(rawQ), unitLength(rawK)];
      const read = v.map((value, j) => {
        const column = (head * K + j) * K;
        const error = beta * (value - dot(k, H, column));
        for (let i = 0; i < K; i++) H[column + i] += error * k[i];
        return dot(q, H, column) / Math.sqrt(K);
      });
      o.set(rmsNorm(weights, `${name}.norm`, read), head * K);
    });
    return { y: linear(weights, `${name}.out`, o), state: H, eigenvalues: betas.map((beta) => 1 - beta) };
  };
}

// From what lrnn_lab.teaching.playground.export wrote: each weight is little-endian float32 in base 64.
function openNetwork(packed) {
  const floats = (text) => new Float32Array(Uint8Array.from(atob(text), (c) => c.charCodeAt(0)).buffer);
  return { ...packed, weights: Object.fromEntries(Object.entries(packed.weights).map(([name, text]) => [name, floats(text)])) };
}

// For each token: its logits, and every layer's state and eigenvalues, end to end.
function runNetwork(network, ids) {
  const { weights, width } = network;
  const make = { diagonal: diagonalLayer, deltanet: deltaLayer }[network.model];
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
