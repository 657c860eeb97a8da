import js from "@eslint/js";
import globals from "globals";

const given = (names) => Object.fromEntries(names.split(" ").map((name) => [name, "readonly"]));
const constants = "NAME STYLE COLOURS OTHER_COLOURS";
const helpers = "html svg signed rangeName slider button statusLine onDrag onResize";
const markup = ["innerHTML", "outerHTML", "insertAdjacentHTML"].map((property) => ({ property, message: "Text must stay text." }));

export default [
  js.configs.recommended,
  {
    languageOptions: { sourceType: "script", globals: globals.browser },
    rules: {
      eqeqeq: "error",
      "no-eval": "error",
      "no-var": "error",
      "no-restricted-properties": ["error", ...markup],
      "no-unused-vars": ["error", { varsIgnorePattern: "^draw$" }],
    },
  },
  { files: ["lrnn_lab/widgets/*.js"], ignores: ["**/common.js"], languageOptions: { globals: given(`${constants} ${helpers}`) } },
  { files: ["**/python_worker.mjs"], languageOptions: { sourceType: "module", globals: globals.worker } },
  { files: ["**/common.js"], languageOptions: { globals: given(`${constants} draw`) } },
];
