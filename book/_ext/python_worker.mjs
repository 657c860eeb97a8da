// Runs the reader's Python, away from the page, so that an endless loop can be ended.
// The first message brings the files of the runtime. Each later one is an attempt at an exercise.

const HOME = "https://python.invalid/"; // never requested: start() answers for it from memory

function importModule(bytes) {
  return import(new FileReaderSync().readAsDataURL(new Blob([bytes], { type: "text/javascript" })));
}

async function start(files) {
  self.fetch = async (address) => {
    const name = String(address).replace(HOME, "");
    if (!(name in files)) throw new TypeError(`An exercise has no network, so it cannot fetch ${address}`);
    return new Response(files[name], { headers: name.endsWith(".wasm") ? { "Content-Type": "application/wasm" } : {} });
  };
  const { loadPyodide } = await importModule(files["pyodide.mjs"]);
  const { default: createPyodideModule } = await importModule(files["pyodide.asm.mjs"]);
  const pyodide = await loadPyodide({ indexURL: HOME, createPyodideModule });
  const extractDir = pyodide.runPython("import site; site.getsitepackages()[0]");
  for (const name of ["numpy.zip", "checkers.zip"]) pyodide.unpackArchive(files[name], "zip", { extractDir });
  return pyodide.pyimport("lrnn_lab.chapters.attempts").attempt;
}

let attempt;

self.onmessage = async ({ data }) => {
  try {
    if (data.files) {
      attempt = await start(data.files);
      postMessage({});
    } else {
      postMessage(JSON.parse(attempt(data.key, data.name, data.code)));
    }
  } catch (error) {
    postMessage({ crash: String(error.message ?? error) });
  }
};
