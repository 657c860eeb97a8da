// The boxes in which a reader answers an exercise. Python is loaded on the first Check, and runs in a worker.
/* global loadData, STATIC */

class Stopped extends Error {}

// The files that book/_ext/python_runtime.py packed, by name.
async function download(onProgress) {
  const load = (name) => loadData(new URL(`python/${name}.js`, STATIC));
  const { parts, sizes } = await load("manifest");
  let arrived = 0;
  const loadPart = async (_, i) => {
    const part = await (await fetch(`data:;base64,${await load(i)}`)).blob();
    onProgress(++arrived / parts);
    return part;
  };
  const packed = new Blob(await Promise.all(Array.from({ length: parts }, loadPart)));
  const joined = await new Response(packed.stream().pipeThrough(new DecompressionStream("gzip"))).arrayBuffer();
  let end = 0;
  return Object.fromEntries(Object.entries(sizes).map(([name, size]) => [name, joined.slice(end, (end += size))]));
}

// One Python for the whole page. Stopping it ends the worker, and the next attempt starts a new one.
const python = {
  files: null,
  worker: null,
  abandon: null,

  // `report(text, share)` hears how far it has got. The share is undefined when it is not known.
  async attempt(question, report) {
    this.abandon?.();
    let isStopped = false;
    const stopped = new Promise((_, reject) => {
      this.abandon = () => {
        isStopped = true;
        this.end();
        reject(new Stopped());
      };
    });
    const unlessStopped = (promise) => Promise.race([stopped, promise]);
    try {
      if (!this.worker) {
        report("Loading Python. That takes a moment, the first time only.", 0);
        this.files ??= await unlessStopped(download((share) => isStopped || report(undefined, share)));
        report("Starting Python.");
        const source = new TextDecoder().decode(this.files["worker.mjs"]);
        this.worker = new Worker(`data:text/javascript,${encodeURIComponent(source)}`, { type: "module" });
        await unlessStopped(this.ask({ files: this.files }));
      }
      report("Running your code.");
      return await unlessStopped(this.ask(question));
    } catch (error) {
      if (!isStopped) this.end();
      throw error;
    } finally {
      if (!isStopped) this.abandon = null;
    }
  },

  ask(message) {
    return new Promise((resolve, reject) => {
      this.worker.onmessage = ({ data }) => (data.crash ? reject(new Error(data.crash)) : resolve(data));
      this.worker.onerror = (event) => reject(new Error(event.message ?? "the browser could not start it"));
      this.worker.postMessage(message);
    });
  },

  end() {
    this.worker?.terminate();
    this.worker = this.abandon = null;
  },
};

// A browser may refuse storage, as some do in private windows. The answer then lasts only as long as the page.
function withStorage(use) {
  try {
    return use(localStorage);
  } catch {
    return null;
  }
}

// Types as the reader would, so that Undo takes it back.
function insert(editor, text) {
  editor.focus();
  document.execCommand("insertText", false, text);
}

// Enter keeps the line's indentation, and deepens it after a colon. Tab is left to move the focus.
function startLine(editor) {
  const line = editor.value.slice(0, editor.selectionStart).split("\n").pop();
  insert(editor, `\n${line.match(/^ */)[0]}${line.trimEnd().endsWith(":") ? "    " : ""}`);
}

function activate(box) {
  const parts = ["textarea", ".check", ".stop", ".reset", "progress", ".verdict", ".printed"];
  const [editor, check, stop, reset, progress, status, output] = parts.map((part) => box.querySelector(part));
  const { key, name } = box.dataset;
  let isBusy = false;

  function grow() {
    editor.rows = Math.min(30, Math.max(4, editor.value.split("\n").length + 1));
  }

  function show({ verdict = "", message = "", printed = "" }) {
    box.dataset.verdict = verdict;
    status.textContent = message;
    output.textContent = printed;
    output.hidden = !printed;
  }

  function report(text, share) {
    if (text) show({ message: text });
    if (share === undefined) progress.removeAttribute("value");
    else progress.value = share;
  }

  function setBusy(busy) {
    isBusy = busy;
    if (!busy && document.activeElement === stop) check.focus();
    stop.hidden = progress.hidden = !busy;
  }

  async function run() {
    if (isBusy) return;
    setBusy(true);
    try {
      show(await python.attempt({ key, name, code: editor.value }, report));
    } catch (error) {
      const crashed = `Python failed: ${error.message}. Your answer is kept. Press Check to try again, or use the notebook.`;
      show({ message: error instanceof Stopped ? "Stopped. Your answer is kept." : crashed });
    }
    setBusy(false);
  }

  editor.value = withStorage((storage) => storage.getItem(`lrnn exercise ${key}`)) ?? editor.defaultValue;
  grow();
  editor.addEventListener("input", () => {
    withStorage((storage) => storage.setItem(`lrnn exercise ${key}`, editor.value));
    grow();
    if (!isBusy) show({}); // the verdict was about other code
  });
  editor.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.isComposing) return;
    event.preventDefault();
    if (event.ctrlKey || event.metaKey || event.shiftKey) run();
    else startLine(editor);
  });
  box.addEventListener("keydown", (event) => event.stopPropagation()); // the site turns pages on arrow keys
  check.addEventListener("click", run);
  stop.addEventListener("click", () => python.abandon?.());
  reset.addEventListener("click", () => {
    editor.select();
    insert(editor, editor.defaultValue);
  });
}

document.querySelectorAll(".lrnn-exercise").forEach(activate);
